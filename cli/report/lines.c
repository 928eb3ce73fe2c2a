/* `report lines`: one method's lines with their weights, beside the source where that is found. */
#include "cli/model/lines.h"

#include "cli/report/relatives.h"
#include "cli/report/weight.h"
#include "cli/symbols/source_text.h"

#define CONTEXT_LINES 3

struct weighed_line {
    uint32_t file; /* 0 for what has no line */
    uint32_t line;
    uint64_t inclusive; /* a line of a recursive method counts once in a stack */
    uint64_t exclusive;
    size_t last_stack; /* 1 + the last that was added */
};

struct listing {
    struct sheet *sheet;
    const struct model *model;
    struct debug_files *files;
    enum view view;
    struct ranked_function method;
    VEC(struct weighed_line) lines; /* by file and line */
};

static int compare_lines(const void *left, const void *right)
{
    const struct weighed_line *a = left;
    const struct weighed_line *b = right;
    return a->file != b->file ? ORDER_OF(a->file, b->file) : ORDER_OF(a->line, b->line);
}

static void add_up(struct listing *listing)
{
    const struct model *model = listing->model;
    SCOPED(map) indexes = {0};
    for (size_t stack = 0; stack < model->stacks.weights.count; stack++) {
        uint64_t weight = model->stacks.weights.items[stack].of[listing->view];
        size_t depth;
        const uint32_t *functions = model_stack(model, stack, &depth);
        for (size_t i = 0; weight > 0 && i < depth; i++) {
            if (functions[i] != listing->method.id)
                continue;
            struct location at = stack_table_location(&model->stacks, stack, i);
            size_t index =
                map_index(&indexes, map_add_u64(&indexes, (uint64_t)at.file << 32 | at.line, NULL));
            if (index == listing->lines.count)
                VEC_PUSH(&listing->lines, (struct weighed_line){.file = at.file, .line = at.line});
            struct weighed_line *line = &listing->lines.items[index];
            add_saturating(&line->inclusive, line->last_stack == stack + 1 ? 0 : weight);
            add_saturating(&line->exclusive, i + 1 == depth ? weight : 0);
            line->last_stack = stack + 1;
        }
    }
    VEC_SORT(&listing->lines, compare_lines);
}

static struct cell blank_unless(uint64_t weight, struct cell cell)
{
    return weight > 0 ? cell : shown_as("", cell);
}

static void put_line(const struct listing *listing, struct weighed_line line,
                     const struct source_text *source)
{
    struct sheet *sheet = listing->sheet;
    double percent = percent_of(line.inclusive, listing->method.inclusive);
    bool has_text = line.line - 1 < source->lines.count;
    sheet_row(sheet,
              (struct cell[]){
                  blank_unless(line.inclusive, AS_SHARE(percent)),
                  blank_unless(line.inclusive, weight_cell(sheet, listing->view, line.inclusive)),
                  blank_unless(line.exclusive, weight_cell(sheet, listing->view, line.exclusive)),
                  AS_COUNT(line.line),
                  AS_STRING(has_text ? source->lines.items[line.line - 1] : NULL)});
}

static void put_context(const struct listing *listing, uint64_t first, uint64_t last,
                        const struct source_text *source)
{
    for (uint64_t line = first; line <= MIN(last, source->lines.count); line++)
        put_line(listing, (struct weighed_line){.line = (uint32_t)line}, source);
}

static const char *why_no_source(const struct source_text *source, const char *checksum)
{
    if (!checksum[0])
        return "the compiler left no checksum of it";
    return source->has_changed
               ? "the file of that name has changed since the build"
               : "it is not here; run this in its checkout, or name that with --symbols";
}

/* Returns the first line of the next file. */
static const struct weighed_line *put_file(const struct listing *listing,
                                           const struct weighed_line *line)
{
    struct sheet *sheet = listing->sheet;
    uint32_t file = line->file;
    const char *path = model_file_name(listing->model, file);
    const char *checksum = model_file_checksum(listing->model, file);
    SCOPED(source_text) source = {0};
    source_text_find(&source, path, checksum, listing->files,
                     model_file_place(listing->model, file));
    const struct column columns[] = {{"percent", "Share"},
                                     {weight_key(sheet, listing->view, "inclusive"), "Inclusive"},
                                     {weight_key(sheet, listing->view, "exclusive"), "Exclusive"},
                                     {"line", "Line"},
                                     {"text", source.path ? "" : NULL}};
    sheet_object(sheet, NULL);
    sheet_value(sheet, "path", AS_STRING(path));
    sheet_value(sheet, "found_at", AS_TEXT(source.is_embedded ? NULL : source.path));
    sheet_gap(sheet);
    sheet_say(sheet, "%s%s", source.path ? source.path : path,
              source.is_embedded ? ", as the PDB holds it" : "");
    if (!source.path)
        sheet_say(sheet, "The source is not shown: %s.", why_no_source(&source, checksum));
    sheet_table(sheet, "lines", NULL, columns, COUNT_OF(columns));
    const struct weighed_line *end = listing->lines.items + listing->lines.count;
    for (uint64_t next = 1; line < end && line->file == file; line++) {
        put_context(listing, MAX(next + CONTEXT_LINES, line->line) - CONTEXT_LINES, line->line - 1,
                    &source);
        put_line(listing, *line, &source);
        next = (uint64_t)line->line + 1 + CONTEXT_LINES;
        if (line + 1 < end && line[1].file == file)
            next = MIN(next, line[1].line);
        put_context(listing, (uint64_t)line->line + 1, next - 1, &source);
    }
    sheet_end_table(sheet, 0);
    sheet_end(sheet);
    return line;
}

static void put_listing(const struct listing *listing)
{
    struct sheet *sheet = listing->sheet;
    enum view view = listing->view;
    const struct weighed_line *line = listing->lines.items;
    uint64_t unplaced = line->file == 0 ? line++->inclusive : 0;
    sheet_value(sheet, "view", AS_TEXT(view_names[view]));
    sheet_value(sheet, "function", AS_STRING(listing->method.name));
    sheet_say(sheet, "Lines of %s", listing->method.name);
    sheet_list(sheet, "files");
    while (line < listing->lines.items + listing->lines.count)
        line = put_file(listing, line);
    sheet_end(sheet);
    sheet_gap(sheet);
    struct cell cell = weight_cell(sheet, view, unplaced);
    sheet_value(sheet, weight_key(sheet, view, "without_line"), cell);
    if (unplaced > 0)
        sheet_say(sheet, "%.2f%%, or %s, is at no known line.",
                  percent_of(unplaced, listing->method.inclusive), cell.shown);
    relatives_put_totals(sheet, listing->model, view, &listing->method);
}

static bool write_lines(struct sheet *sheet, struct report_request *request, struct error *error)
{
    request->loading.with_lines = true;
    request->loading.selection.lines = false;
    if (!report_load(request, NULL, error))
        return false;
    SCOPED(debug_files) files = model_debug_files(&request->model, &request->loading.selection);
    struct listing listing = {sheet, &request->model, &files, .view = request->options.view};
    if (!relatives_find(listing.model, listing.view, request->options.method, &listing.method,
                        error))
        return false;
    add_up(&listing);
    bool has_lines = listing.lines.count > 0 && listing.lines.items[listing.lines.count - 1].file;
    if (has_lines)
        put_listing(&listing);
    else
        warnings_say(&request->model.warnings);
    VEC_RELEASE(&listing.lines);
    return has_lines ||
           error_set(error,
                     "no line of %s is known. That takes a trace by this version's agent, and the "
                     "PDB or the DWARF of the same build, whose folder --symbols can name",
                     listing.method.name);
}

const struct report lines_report = {
    .name = "lines",
    .help = "One method's lines with their weights, beside its source.",
    .flags = TAKES_VIEW | TAKES_METHOD,
    .write = write_lines,
};
