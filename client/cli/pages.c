#include "client/cli/pages.h"

#include "client/cli/help.h"

#include <string.h>

PagePrinter *page_for_option(const char *word) {
  static const struct {
    const char *option;
    PagePrinter *print;
  } pages[] = {{"--markdown", help_markdown},
               {"--man", page_manual},
               {"--bash", page_bash},
               {"--zsh", page_zsh},
               {"--fish", page_fish}};
  for (size_t k = 0; k < sizeof pages / sizeof *pages; k++)
    if (strcmp(word, pages[k].option) == 0)
      return pages[k].print;
  return NULL;
}
