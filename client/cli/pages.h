// What `gpumat help --NAME` prints for other programs to show: all of it comes from the method table.
#ifndef GPUMAT_CLIENT_CLI_PAGES_H
#define GPUMAT_CLIENT_CLI_PAGES_H

#include <stdio.h>

typedef void PagePrinter(FILE *file);
PagePrinter *
page_for_option(const char *word); // NULL unless it is --markdown, --man, --bash, --zsh or --fish

PagePrinter page_manual, page_bash, page_zsh, page_fish;

#endif
