#include "analysis/annotate/annotate.h"

#include "analysis/annotate/hot_functions.h"
#include "analysis/annotate/source_files.h"
#include "analysis/annotate/targets.h"
#include "base/lines.h"
#include "base/sort.h"
#include "query/profile.h"

enum { FUNCTION_SIZE_LIMIT = 1 << 20, SOURCE_LINE_LIMIT = 400, INLINE_DEPTH_LIMIT = 64 };

struct annotator {
    bool no_source;
    struct disassembler *disassembler;
    struct source_files sources;
    struct table code_notes; /* by the address of the binary */
    struct arena warnings;
};

/* An annotation in the making. */
struct builder {
    struct annotator *annotator;
    const struct subject *subject;
    struct annotation *annotation;
    struct text text;
    struct annotated_line source; /* the source line in force */
    struct source_position position;
    const char *carried_text;
    bool withholds_source;
};

static struct annotator *annotator_for(struct annotators *annotators, struct resolver *resolver,
                                       struct error *error)
{
    struct annotator *annotator = table_get(&annotators->by_resolver, (uintptr_t)resolver);
    if (annotator)
        return annotator;
    const struct annotate_options *options = annotators->options;
    struct disassembler *disassembler = disassembler_create(&options->disassembler, error);
    if (!disassembler)
        return NULL;
    annotator = NEW(struct annotator);
    *annotator = (struct annotator){options->no_source, disassembler, {resolver}};
    table_add(&annotators->by_resolver, (uintptr_t)resolver, annotator);
    return annotator;
}

static void annotator_destroy(struct annotator *annotator)
{
    struct code_notes *notes;
    for (size_t at = 0; (notes = table_next(&annotator->code_notes, &at));)
        code_notes_free(notes);
    table_free(&annotator->code_notes);
    source_files_free(&annotator->sources);
    arena_free(&annotator->warnings);
    disassembler_destroy(annotator->disassembler);
    free(annotator);
}

void annotators_free(struct annotators *annotators)
{
    struct annotator *annotator;
    for (size_t at = 0; (annotator = table_next(&annotators->by_resolver, &at));)
        annotator_destroy(annotator);
    table_free(&annotators->by_resolver);
}

void annotation_free(struct annotation *annotation)
{
    if (!annotation)
        return;
    array_free(&annotation->lines);
    array_free(&annotation->columns);
    arena_free(&annotation->arena);
    free(annotation);
}

static void consult_binary(struct annotator *annotator, struct subject *subject)
{
    subject->binary = object_binary(subject->function->object, &subject->bias);
    if (!subject->binary)
        return;
    struct code_notes *notes = table_get(&annotator->code_notes, (uintptr_t)subject->binary);
    if (!notes) {
        notes = code_notes_read(subject->binary);
        table_put(&annotator->code_notes, (uintptr_t)subject->binary, notes);
    }
    subject->notes = notes;
    struct span in_file =
        elf_image_bytes(binary_image(subject->binary), subject->function->start - subject->bias);
    subject->is_unrelocated = notes->relocations.count && in_file.size >= subject->bytes.size &&
                              !memcmp(in_file.data, subject->bytes.data, subject->bytes.size);
}

static bool read_code(struct subject *subject, struct annotation *annotation, struct error *error)
{
    const struct function *function = subject->function;
    size_t size = (size_t)MIN(MIN(function->size, UINT64_MAX - function->start),
                              (uint64_t)FUNCTION_SIZE_LIMIT);
    uint8_t *bytes = arena_new(&annotation->arena, size, 1);
    size = object_read(function->object, function->start, subject->view.time, bytes, size,
                       &annotation->origin);
    subject->bytes = (struct span){bytes, size};
    return size || failure(error, "no code for %.400s in %s: %s", function->name,
                           function->object->name, annotation->origin.remedy);
}

static const char *source_text(struct builder *builder, struct span raw)
{
    AUTO_TEXT struct text plain = {0};
    text_add_bytes(&plain, raw.data, MIN(raw.size, (size_t)SOURCE_LINE_LIMIT));
    for (size_t i = 0; i < plain.size; i++) {
        if (plain.data[i] == '\t')
            plain.data[i] = ' ';
    }
    return printable_copy(&builder->annotation->arena, plain.data, plain.size);
}

/* Like an object's own caveat, it outlives the annotation. */
static void add_warning(struct builder *builder, const char *warning)
{
    struct code_origin *origin = &builder->annotation->origin;
    origin->caveat =
        arena_format(&builder->annotator->warnings, "%s%s%s", origin->caveat ? origin->caveat : "",
                     origin->caveat ? "; " : "", warning);
}

static void warn_of_fold(struct builder *builder)
{
    const struct function *function = builder->subject->function;
    if (!function->fold)
        return;
    AUTO_TEXT struct text warning = {0};
    const struct function *const *all = function->fold->functions;
    text_format(&warning, "the linker folded it with %.200s%s", all[all[0] == function]->name,
                function->fold->count > 2 ? " and others" : "");
    if (!function_has_lines(function))
        text_add(&warning, ", and its own source lines are not known");
    add_warning(builder, text_string(&warning));
}

/* The warning names the first file that is withheld. */
static struct span read_source(struct builder *builder, const struct source_position *at)
{
    struct arena *arena = &builder->annotation->arena;
    struct span text = {0};
    const char *objection = source_files_line(&builder->annotator->sources,
                                              builder->subject->function->object, at, &text);
    if (objection && !builder->withholds_source)
        add_warning(builder, arena_format(arena, "only line numbers are shown: %s %s",
                                          printable(arena, at->file), objection));
    builder->withholds_source |= objection != NULL;
    return text;
}

/* Adds a source line wherever it differs from that of the instruction before. */
static void add_source(struct builder *builder, uint64_t address)
{
    struct object *object = builder->subject->function->object;
    struct arena *arena = &builder->annotation->arena;
    struct source_position positions[INLINE_DEPTH_LIMIT];
    struct source_position at = {0};
    if (object_positions(object, address, positions, COUNT_OF(positions)) && positions[0].line)
        at = positions[0];
    const char *carried =
        object->ops->source_text ? object->ops->source_text(object, address) : NULL;
    if (at.line == builder->position.line && same_string(at.file, builder->position.file) &&
        same_string(at.function, builder->position.function) &&
        same_string(carried, builder->carried_text))
        return;
    builder->position = at;
    builder->carried_text = carried;
    struct span text = span_trimmed(span_of_string(carried ? carried : ""));
    if (!text.size && at.file)
        text = read_source(builder, &at);
    builder->source = (struct annotated_line){
        .kind = ANNOTATED_SOURCE,
        .text = source_text(builder, text),
        .file = at.file ? printable_copy(arena, at.file, strlen(at.file)) : NULL,
        .line = at.line,
        .inlined = at.function ? shown_name(builder->subject->resolver, at.function, arena) : NULL,
    };
    if (at.file || text.size)
        array_push(&builder->annotation->lines, builder->source);
}

static void add_instruction(struct builder *builder, const struct listed *listed,
                            const struct target *target)
{
    if (!builder->annotator->no_source && function_has_lines(builder->subject->function))
        add_source(builder, listed->code.address);
    builder->text.size = 0;
    add_instruction_text(&builder->text, &listed->instruction, target);
    bool leaves = target->is_branch && (target->function != builder->subject->function ||
                                        listed->instruction.kind == INSTRUCTION_CALL);
    struct annotated_line line = builder->source;
    line.kind = listed->instruction.backend ? ANNOTATED_INSTRUCTION : ANNOTATED_BYTES;
    line.text = arena_string(&builder->annotation->arena, text_string(&builder->text));
    line.address = listed->code.address;
    line.bytes = listed->code.bytes;
    line.is_jump_target = listed->is_jump_target;
    line.callee = leaves ? target->function : NULL;
    array_push(&builder->annotation->lines, line);
}

static void add_lines(struct builder *builder, listing *list)
{
    struct annotation *annotation = builder->annotation;
    AUTO_FREE struct target *targets = find_targets(builder->subject, list, &annotation->arena);
    AUTO_FREE size_t *line_of = memory_new(list->count, sizeof *line_of);
    for (size_t i = 0; i < list->count; i++) {
        add_instruction(builder, &list->items[i], &targets[i]);
        line_of[i] = annotation->lines.count - 1;
    }
    for (size_t i = 0; i < list->count; i++) {
        struct annotated_line *line = &annotation->lines.items[line_of[i]];
        const struct listed *landing = listed_at(list, targets[i].address);
        line->has_jump = targets[i].is_branch && targets[i].has_address && landing && !line->callee;
        line->jump = line->has_jump ? line_of[landing - list->items] : 0;
    }
    const struct subject *subject = builder->subject;
    uint64_t end = subject->function->start + subject->bytes.size;
    bool has_rest = subject->bytes.size < subject->function->size;
    for (size_t i = 0; i < subject->hit_count; i++)
        has_rest |= subject->hits[i].address >= end;
    const char *rest = subject->bytes.size == FUNCTION_SIZE_LIMIT
                           ? "(the rest, past 1 MiB, is not shown)"
                           : "(the bytes from here on are missing)";
    if (has_rest)
        array_push(&annotation->lines,
                   (struct annotated_line){ANNOTATED_BYTES, rest, .address = end});
}

static const char *backends_used(const listing *list, struct arena *arena)
{
    AUTO_TEXT struct text names = {0};
    array_each (listed, list) {
        const char *name = listed->instruction.backend;
        if (name && !strstr(text_string(&names), name))
            text_format(&names, "%s%s", names.size ? ", " : "", name);
    }
    return arena_string(arena, names.size ? text_string(&names) : "none");
}

struct line_share *annotation_shares(struct annotation *annotation, const struct hot_function *hot)
{
    struct line_share *shares =
        arena_new(&annotation->arena, annotation->lines.count, sizeof *shares);
    AUTO_ARRAY ARRAY(struct keyed) starts = {0};
    for (size_t i = 0; i < annotation->lines.count; i++)
        if (annotation->lines.items[i].kind != ANNOTATED_SOURCE)
            array_push(&starts, (struct keyed){annotation->lines.items[i].address, i});
    for (size_t i = 0; hot && starts.count && i < hot->hits.count; i++) {
        size_t count = count_up_to(starts.items, starts.count, key, hot->hits.items[i].address);
        weight_add(&shares[starts.items[count ? count - 1 : 0].index].weight,
                   hot->hits.items[i].weight);
    }
    return shares;
}

static void add_samples(struct annotation *annotation, const struct hot_function *hot)
{
    array_each (hit, &hot->hits)
        weight_add(&annotation->weight, hit->weight);
    const struct line_share *share = annotation_shares(annotation, hot);
    struct weight whole = annotation->weight;
    array_each (line, &annotation->lines) {
        line->weight = share++->weight;
        line->percent = whole.period ? percent_of(line->weight.period, whole.period)
                                     : percent_of(line->weight.samples, whole.samples);
    }
}

struct annotation *annotate(struct annotators *annotators, const struct hot_function *hot,
                            struct error *error)
{
    struct annotator *annotator = annotator_for(annotators, hot->resolver, error);
    if (!annotator)
        return NULL;
    const struct space *space = resolver_context(hot->resolver)->space;
    struct subject subject = {
        .resolver = hot->resolver,
        .function = hot->function->inlined_in ? hot->function->inlined_in : hot->function,
        .view = hot->view.task ? hot->view : space_view_at(space, 0, UINT64_MAX),
        .hits = hot->hits.items,
        .hit_count = hot->hits.count,
    };
    struct annotation *annotation = NEW(struct annotation);
    annotation->function = subject.function;
    AUTO_ARRAY listing list = {0};
    bool has_code = read_code(&subject, annotation, error);
    if (has_code)
        consult_binary(annotator, &subject);
    if (!has_code || !list_code(annotator->disassembler, &subject, &list, error)) {
        annotation_free(annotation);
        return NULL;
    }
    struct builder builder = {annotator, &subject, annotation};
    warn_of_fold(&builder);
    add_lines(&builder, &list);
    add_samples(annotation, hot);
    annotation->backends = backends_used(&list, &annotation->arena);
    text_free(&builder.text);
    return annotation;
}
