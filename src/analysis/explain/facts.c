#include "analysis/explain/facts.h"

#include "base/lines.h"
#include "resolve/binary.h"
#include "resolve/claims.h"

enum { LABEL_WIDTH = 10 };

static json_t *printable_string(const char *string)
{
    AUTO_TEXT struct text text = {0};
    text_add_printable(&text, string, strlen(string));
    return json_string(text_string(&text));
}

void set_string(json_t *document, const char *key, const char *string)
{
    json_set(document, key, string && *string ? printable_string(string) : json_null());
}

void set_time(json_t *document, const char *key, uint64_t time)
{
    json_set(document, key,
             time == UINT64_MAX
                 ? json_null()
                 : json_sprintf("%" PRIu64 ".%09" PRIu64, time / NANOSECONDS_PER_SECOND,
                                time % NANOSECONDS_PER_SECOND));
}

void set_reason(json_t *document, const char *key, enum reason reason)
{
    set_string(document, key, reason_word(reason));
}

void set_strings(json_t *document, const char *key, const string_list *strings)
{
    json_t *list = json_array();
    array_each (string, strings)
        json_append(list, json_string(*string));
    json_set(document, key, list);
}

void add_search_steps(json_t *list, const struct search *search)
{
    for (size_t i = 0; search && i < search->step_count; i++)
        json_append(list, printable_string(search->steps[i]));
}

const struct search *object_debug_search(const struct object *object)
{
    /* Tallies hold objects as constants; finding a binary only fills a cache. */
    uint64_t bias;
    struct binary *binary = object_binary((struct object *)object, &bias);
    return binary ? binary_debug_search(binary) : NULL;
}

void set_contradictions(json_t *document, const struct object *object,
                        const struct mapping *mapping)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO_ARRAY string_list lines = object_contradictions(object, mapping, &arena);
    set_strings(document, "contradictions", &lines);
}

void set_identity(json_t *document, const struct object *object, enum reason reason)
{
    const struct search *search = object ? object->search : NULL;
    set_string(document, "object", object ? object->recorded_path : NULL);
    set_string(document, "build_id", object ? build_id_format(&object->build_id).hex : NULL);
    set_string(document, "file", search && search->found.file ? search->found.file->path : NULL);
    set_string(document, "evidence", search ? search->evidence : NULL);
    json_t *searched = json_array();
    add_search_steps(searched, search);
    if (object && (reason == REASON_NO_SYMBOLS || reason == REASON_NO_UNWIND_DATA))
        add_search_steps(searched, object_debug_search(object));
    json_set(document, "searched", searched);
    if (reason == REASON_CONTRADICTED)
        set_contradictions(document, object, NULL);
}

void set_view(json_t *document, const struct view *view)
{
    bool has_task = view->task->pid >= 0;
    json_set(document, "pid", has_task ? json_integer(view->task->pid) : json_null());
    set_string(document, "comm", has_task ? view->task->comm : NULL);
    set_time(document, "time", view->time);
}

bool wants_hint(const struct object *object)
{
    const struct search *search = object->search;
    return !search || !search->remedy || !search->failure || search->failure == REASON_FILE_MISSING;
}

void set_hint(json_t *document, const char *value)
{
    AUTO_TEXT struct text flag = {0};
    text_add(&flag, "--map-adjustment ");
    text_add_shell_word(&flag, value);
    set_string(document, "hint", text_string(&flag));
}

void set_hint_remedy(json_t *document, const char *key, const struct mapping *mapping, int32_t pid)
{
    const struct mapping *replaced = mapping->replaced;
    uint64_t start = replaced ? MAX(mapping->start, replaced->start) : mapping->start;
    uint64_t end = replaced ? MIN(mapping->end, replaced->end) : mapping->end;
    AUTO_TEXT struct text value = {0};
    text_format(&value, "%s@0x%" PRIx64 ",0x%" PRIx64, replaced ? replaced->backing->shown : "FILE",
                start, end - start);
    if (replaced)
        text_format(&value, ",0x%" PRIx64, mapping_file_offset(replaced, start));
    else if (mapping->offset && starts_with(mapping->backing->path, "/memfd:"))
        text_format(&value, ",0x%" PRIx64, mapping->offset);
    text_format(&value, ",pid=%" PRId32, pid);

    set_hint(document, text_string(&value));
    json_set(document, key,
             json_sprintf("have the JIT write /tmp/perf-%" PRId32 ".map or a jitdump; if %s: %s",
                          pid,
                          replaced ? "the code is a copy of the file that was mapped there before"
                                   : "a loader copied the code from a file, name that file",
                          string_at(document, "hint")));
}

const char *object_kind_word(const struct object *object)
{
    static const char *const words[] = {
        [OBJECT_NONE] = "none",           [OBJECT_FILE] = "file", [OBJECT_VDSO] = "vdso",
        [OBJECT_ANONYMOUS] = "anonymous", [OBJECT_JIT] = "jit",   [OBJECT_KERNEL] = "kernel",
        [OBJECT_MODULE] = "module",       [OBJECT_BPF] = "bpf"};
    return words[object->kind];
}

const char *object_names_source(const struct object *object)
{
    const struct search *search = object->search;
    if (object->names_source || !search || !search->found.file || object_is_contradicted(object))
        return object->names_source;
    return search->found.file->path;
}

bool check_question(const struct session *session, const struct explain_question *question,
                    struct error *error)
{
    if (!question->has_pid || !question->pid || space_knows_task(session->space, question->pid))
        return true;
    return failure(error,
                   "%s has no process or thread %" PRId32
                   "; list them with perfatlas report --stdio --sort pid",
                   session->info->path, question->pid);
}

bool question_admits(const struct explain_question *question, int32_t pid, int32_t tid)
{
    return !question->has_pid || question->pid == pid || question->pid == tid;
}

void add_detail(struct text *out, int indent, const char *label, const char *value)
{
    if (value)
        text_format(out, "%*s%-*s%s\n", indent, "", LABEL_WIDTH, label, value);
}

void add_details(struct text *out, int indent, const char *label, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        add_detail(out, indent, i ? "" : label, json_string_value(json_array_get(list, i)));
}

void add_view(struct text *out, const json_t *document)
{
    const char *comm = string_at(document, "comm");
    const char *time = string_at(document, "time");
    if (json_is_integer(json_object_get(document, "pid")))
        text_format(out, " in process %" PRIu64 " (%s)", count_at(document, "pid"),
                    comm ? comm : "");
    text_format(out, " at %s%s", time ? "time " : "the end of the recording", time ? time : "");
}
