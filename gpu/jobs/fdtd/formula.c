#include "gpu/jobs/fdtd/formula.h"

#include "gpu/formula/print.h"

#include <string.h>

enum { MOST_PICKED_SITES = 4, SHORT_LINE = 4096 };

// The cells of a field that a statement changes.
typedef struct {
  int64_t low[AXES], high[AXES]; // ends included
} Box;

static Input *add_input(SceneFormula *formula, const char *name, GmDtype dtype, const void *on_device) {
  Input *input = &formula->inputs[formula->input_count++];
  *input = (Input){name, .dtype = dtype, .batch_axis = NONE, .on_device = on_device};
  return input;
}

// An axis on which the box has one cell is picked, unless the grid has no more.
static bool is_picked(const Scene *scene, const Box *box, int axis) {
  return box->low[axis] == box->high[axis] && scene->shape[axis] > 1;
}

// Such as "[5,j]", with an index moved along one axis if `shift` is not empty.
static Operand subscripts(const Scene *scene, const Box *box, int shifted_axis, const char *shift) {
  Operand text = {""};
  for (int axis = 0; axis < scene->rank; axis++) {
    Operand index = box && is_picked(scene, box, axis) ? operand("%lld", (long long)box->low[axis])
                                                       : operand("%c", 'i' + axis);
    text = operand("%s%c%s%s", text.text, axis ? ',' : '[', index.text, axis == shifted_axis ? shift : "");
  }
  return operand("%s]", text.text);
}

static Operand cell_of(const Scene *scene, const char *array) {
  return operand("%s%s", array, subscripts(scene, NULL, NONE, "").text);
}

static Operand factor(const Scene *scene, Factor which) {
  const Input *input = &scene->factors[which];
  return input->is_number ? operand("%s", input->name) : cell_of(scene, input->name);
}

static Operand difference(const Scene *scene, Field field, Term term) {
  const char *of = FIELD_NAMES[term.of];
  bool is_forward = is_magnetic(field);
  return operand("(%s%s - %s%s)", of, subscripts(scene, NULL, term.axis, is_forward ? "+1" : "").text, of,
                 subscripts(scene, NULL, term.axis, is_forward ? "" : "-1").text);
}

// ---- Curls

static void write_curl(SceneFormula *formula, Field field) {
  const Scene *scene = formula->scene;
  Operand cell = cell_of(scene, FIELD_NAMES[field]);
  Term first = curl_term(field, 0), second = curl_term(field, 1);
  bool has_both = first.axis < scene->rank && second.axis < scene->rank;
  first = first.axis < scene->rank ? first : second;
  text_add(&formula->text, "%s = ", cell.text);
  if (!is_magnetic(field) && is_lossy(scene))
    text_add(&formula->text, "%s * ", factor(scene, DECAY).text);
  text_add(&formula->text, "%s %c %s * (%s%s%s)\n", cell.text, first.sign > 0 ? '+' : '-',
           factor(scene, is_magnetic(field) ? H_GAIN : E_GAIN).text, difference(scene, field, first).text,
           has_both ? " - " : "", has_both ? difference(scene, field, second).text : "");
  formula->statements++;
}

static const char *absorption_name(int axis, bool magnetic) {
  static const char *const names[AXES][2] = {
      {"e_loss_x", "h_loss_x"}, {"e_loss_y", "h_loss_y"}, {"e_loss_z", "h_loss_z"}};
  return names[axis][magnetic];
}

// Outside the slabs the PML's updates change nothing. On a short line that costs less than testing for it.
static void write_in_slabs(SceneFormula *formula, int axis, Operand cell, Operand first, Operand second) {
  const Scene *scene = formula->scene;
  formula->statements++;
  if (scene->rank == 1 && scene->cells <= SHORT_LINE)
    text_add(&formula->text, "%s = %s %s%s\n", cell.text, cell.text, first.text, second.text);
  else
    text_add(&formula->text, "%s = %c < %lld || %c >= %lld ? %s %s%s : %s\n", cell.text, 'i' + axis,
             (long long)scene->pml[axis], 'i' + axis, (long long)(scene->shape[axis] - scene->pml[axis]),
             cell.text, first.text, second.text, cell.text);
}

// In the PML a derivative is stretched, by adding a fading memory of its own past.
static void write_pml(SceneFormula *formula, Field field, Term term) {
  const Scene *scene = formula->scene;
  Operand memory = cell_of(scene, operand("psi_%s_%c", FIELD_NAMES[field], 'x' + term.axis).text);
  write_in_slabs(formula, term.axis, memory,
                 operand("+ %s[%c] * ", absorption_name(term.axis, is_magnetic(field)), 'i' + term.axis),
                 operand("(%s + %s)", memory.text, difference(scene, field, term).text));
  write_in_slabs(formula, term.axis, cell_of(scene, FIELD_NAMES[field]),
                 operand("%c %s * ", term.sign > 0 ? '+' : '-',
                         factor(scene, is_magnetic(field) ? H_GAIN : E_GAIN).text),
                 memory);
}

static void write_curls(SceneFormula *formula, Field first) {
  const Scene *scene = formula->scene;
  for (Field field = first; field < first + AXES; field++)
    if (scene->is_live[field])
      write_curl(formula, field);
  for (int axis = 0; axis < scene->rank; axis++)
    for (Field field = first; field < first + AXES && scene->pml[axis] > 0; field++)
      if (scene->is_live[field] && field_axis(field) != axis)
        write_pml(formula, field, term_along(field, axis));
}

// A conducting wall lies at 0, where E along it must stay 0, and just past the last cell.
static void write_edges(SceneFormula *formula) {
  const Scene *scene = formula->scene;
  for (Field field = 0; field < FIELDS; field++) {
    for (int axis = 0; axis < scene->rank && scene->is_live[field]; axis++)
      text_add(&formula->text, "%s%s%s", axis ? ", " : operand("edge %s = (", FIELD_NAMES[field]).text,
               scene->walls[axis] == WALL_PERIODIC ? "wrap"
               : is_magnetic(field)                ? "clamp"
                                                   : "0",
               axis == scene->rank - 1 ? ")\n" : "");
  }
}

// ---- Sources

static void write_addition(SceneFormula *formula, Field field, const Box *box, int sign, const char *column) {
  const Scene *scene = formula->scene;
  Operand cell = operand("%s%s", FIELD_NAMES[field], subscripts(scene, box, NONE, "").text);
  int tests = 0;
  text_add(&formula->text, "%s = ", cell.text);
  for (int axis = 0; axis < scene->rank; axis++)
    if (!is_picked(scene, box, axis) && box->high[axis] - box->low[axis] + 1 < scene->shape[axis])
      text_add(&formula->text, "%s%c >= %lld && %c <= %lld", tests++ ? " && " : "", 'i' + axis,
               (long long)box->low[axis], 'i' + axis, (long long)box->high[axis]);
  text_add(&formula->text, "%s%s %c drive[t, %s]%s%s\n", tests ? " ? " : "", cell.text, sign > 0 ? '+' : '-',
           column, tests ? " : " : "", tests ? cell.text : "");
  formula->statements++;
}

static Box box_round(const Site *sites, int64_t count) {
  Box box;
  for (int axis = 0; axis < AXES; axis++) {
    box.low[axis] = box.high[axis] = sites->at[axis];
    for (const Site *site = sites; site < sites + count; site++) {
      box.low[axis] = site->at[axis] < box.low[axis] ? site->at[axis] : box.low[axis];
      box.high[axis] = site->at[axis] > box.high[axis] ? site->at[axis] : box.high[axis];
    }
  }
  return box;
}

// Many sites share one statement, and a map of the box round them. It holds -1, where the table gives 0, or a
// site's column.
static void write_mapped_sites(Job *job, SceneFormula *formula, int64_t first, int64_t count) {
  static const char *const names[] = {"map_ex", "map_ey", "map_ez", "map_hx", "map_hy", "map_hz"};
  const Scene *scene = formula->scene;
  const Site *sites = formula->drive->sites + first;
  Box box = box_round(sites, count);
  Input *map = add_input(formula, names[sites->field], GM_INT16, NULL);
  Operand place = {""};
  int64_t cells = 1;
  for (; map->rank < scene->rank; map->rank++) {
    int axis = map->rank;
    cells *= map->shape[axis] = box.high[axis] - box.low[axis] + 1;
    place =
        operand("%s%s%s", place.text, axis ? "," : "",
                map->shape[axis] == 1 ? "0" : operand("%c-%lld", 'i' + axis, (long long)box.low[axis]).text);
  }
  int16_t *columns = job_alloc_host(job, cells * 2);
  if (!columns)
    return;
  memset(columns, 0xff, (size_t)cells * 2);
  for (int64_t i = 0; i < count; i++) {
    int64_t cell = 0;
    for (int axis = 0; axis < scene->rank; axis++)
      cell = cell * map->shape[axis] + sites[i].at[axis] - box.low[axis];
    columns[cell] = (int16_t)(first + i);
  }
  map->on_device = job_uploaded(job, columns, cells * 2);
  text_add(&formula->text, "edge %s = -1\n", map->name);
  write_addition(formula, sites->field, &box, 1, operand("%s[%s]", map->name, place.text).text);
}

static void write_points(Job *job, SceneFormula *formula, Field field) {
  const Drive *drive = formula->drive;
  int64_t first = 0, end;
  while (first < drive->site_count && drive->sites[first].field < field)
    first++;
  for (end = first; end < drive->site_count && drive->sites[end].field == field;)
    end++;
  if (end - first > 1 && drive->site_count > MOST_PICKED_SITES) {
    write_mapped_sites(job, formula, first, end - first);
    return;
  }
  for (int64_t i = first; i < end; i++) {
    Box box = box_round(&drive->sites[i], 1);
    write_addition(formula, field, &box, 1, operand("%lld", (long long)i).text);
  }
}

// A difference that reaches across a face mixes total and scattered fields; the incident one makes them
// alike.
static void write_face(SceneFormula *formula, const Line *line, Field field, Term term, int end) {
  const Plane *plane = line->plane;
  Box box;
  for (int axis = 0; axis < AXES; axis++) {
    box.low[axis] = plane->low[axis];
    box.high[axis] = plane->high[axis] - (plane->has_face[axis][1] && is_offset(field, axis));
  }
  box.low[term.axis] = box.high[term.axis] =
      end ? plane->high[term.axis] : plane->low[term.axis] - is_magnetic(field);
  int64_t index = box.low[plane->axis];
  if (term.axis == plane->axis && !end)
    index += is_magnetic(field) ? 1 : -1;
  long long column = incident_column(line, term.of, index);
  Operand running = operand("%c + %lld - %lld", 'i' + plane->axis, column, (long long)index);
  write_addition(formula, field, &box, end ? term.sign : -term.sign,
                 (is_picked(formula->scene, &box, plane->axis) ? operand("%lld", column) : running).text);
}

static void write_sources(Job *job, SceneFormula *formula, Field first) {
  const Line *lines = formula->drive->lines;
  for (Field field = first; field < first + AXES; field++) {
    for (const Line *line = lines; line < lines + formula->scene->plane_count; line++)
      for (int face = 0; face < 4; face++) {
        Term term = curl_term(field, face / 2);
        if ((term.of == line->plane->electric || term.of == line->plane->magnetic) &&
            line->plane->has_face[term.axis][face % 2])
          write_face(formula, line, field, term, face % 2);
      }
    write_points(job, formula, field);
  }
}

// ---- The whole

static void write_records(SceneFormula *formula) {
  const Scene *scene = formula->scene;
  for (int64_t i = 0; i < scene->probe_count && formula->records_probes; i++) {
    const Site *probe = &scene->probes[i];
    text_add(&formula->text, "probe_%lld[t] = %s", (long long)i, FIELD_NAMES[probe->field]);
    for (int axis = 0; axis < scene->rank; axis++)
      text_add(&formula->text, "%c%lld", axis ? ',' : '[', (long long)probe->at[axis]);
    text_append(&formula->text, "]\n");
  }
  for (Field field = 0; field < FIELDS; field++)
    if (formula->is_filmed[field])
      text_add(&formula->text, "film_%s[t,%s = %s\n", FIELD_NAMES[field],
               subscripts(scene, NULL, NONE, "").text + 1, cell_of(scene, FIELD_NAMES[field]).text);
}

static void add_inputs(Job *job, SceneFormula *formula) {
  const Scene *scene = formula->scene;
  for (Factor which = is_lossy(scene) ? DECAY : E_GAIN; which < FACTORS; which++)
    formula->inputs[formula->input_count++] = scene->factors[which];
  for (int axis = 0; axis < scene->rank; axis++)
    for (int magnetic = 0; magnetic < 2 && scene->pml[axis] > 0; magnetic++) {
      formula->absorption[axis][magnetic] = absorption_table(job, scene, axis, magnetic);
      Input *input = add_input(formula, absorption_name(axis, magnetic), scene->dtype,
                               formula->absorption[axis][magnetic]);
      input->shape[input->rank++] = scene->shape[axis];
    }
  if (formula->drive->columns == 0)
    return;
  Input *table = add_input(formula, "drive", scene->dtype, formula->table);
  table->shape[table->rank++] = formula->rows;
  table->shape[table->rank++] = formula->drive->columns;
  text_append(&formula->text, "edge drive = 0\n");
}

// H has no loss, so its sources may come before its curl; that leaves the two curls side by side.
Program *write_scene_formula(Job *job, SceneFormula *formula) {
  const Scene *scene = formula->scene;
  add_inputs(job, formula);
  write_edges(formula);
  write_sources(job, formula, HX);
  formula->first_curl = formula->statements;
  write_curls(formula, HX);
  write_curls(formula, EX);
  formula->first_after_curls = formula->statements;
  write_sources(job, formula, EX);
  write_records(formula);
  text_add(&formula->text, "return %s\n", scene->is_live[EZ] ? "ez" : "ey");
  if (formula->text.failed)
    gm_fail_memory(&job->error);
  FormulaRequest request = {FORMULA_ITERATE,
                            {formula->text.bytes, formula->text.length},
                            .inputs = formula->inputs,
                            .input_count = formula->input_count,
                            .has_dtype = true,
                            .dtype = scene->dtype,
                            .shape_rank = scene->rank,
                            .items = 1,
                            .record_length = formula->rows};
  memcpy(request.shape, scene->shape, sizeof scene->shape);
  return job_ok(job) ? program_check(&request, &job->error) : NULL;
}
