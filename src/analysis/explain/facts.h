/* What the answers have in common: members of documents, and facts about objects. */
#pragma once

#include "analysis/explain/explain.h"

/* NULL and "" become null. */
void set_string(json_t *document, const char *key, const char *string);
/* The strings are printable. */
void set_strings(json_t *document, const char *key, const string_list *strings);
void set_time(json_t *document, const char *key, uint64_t time);
/* The word under `key`, which is null for REASON_NONE. */
void set_reason(json_t *document, const char *key, enum reason reason);
/* "object", "build_id", "file", "evidence" and "searched". `object` may be NULL. */
void set_identity(json_t *document, const struct object *object, enum reason reason);
/* "contradictions": those of one mapping, or with NULL of all. */
void set_contradictions(json_t *document, const struct object *object,
                        const struct mapping *mapping);
/* "pid", "comm" and "time". */
void set_view(json_t *document, const struct view *view);
/* "hint": the flag that gives this value, to paste into a shell. */
void set_hint(json_t *document, const char *value);
/* A remedy for anonymous code that names its range. */
void set_hint_remedy(json_t *document, const char *key, const struct mapping *mapping, int32_t pid);
/* False where a JIT's file was found and refused: the search has the better remedy. */
bool wants_hint(const struct object *object);

const char *object_kind_word(const struct object *object);
/* NULL if it has none. */
const char *object_names_source(const struct object *object);
/* How the object's separate debug file was sought, or NULL. */
const struct search *object_debug_search(const struct object *object);
void add_search_steps(json_t *list, const struct search *search);

/* Fails if the question names a task that the recording does not have. */
bool check_question(const struct session *session, const struct explain_question *question,
                    struct error *error);
/* Whether the task is the one asked about; true if none is. */
bool question_admits(const struct explain_question *question, int32_t pid, int32_t tid);

/* Members as the text forms need them. A missing string is NULL. */
static inline const char *string_at(const json_t *document, const char *key)
{
    return json_string_value(json_object_get(document, key));
}

static inline uint64_t count_at(const json_t *document, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(document, key));
}

/* An indented line "label  value"; nothing for a NULL value. */
void add_detail(struct text *out, int indent, const char *label, const char *value);
/* A line for each string of `list`, the first with the label. */
void add_details(struct text *out, int indent, const char *label, const json_t *list);
/* As " in process 12 (ls) at time 1.500000000". */
void add_view(struct text *out, const json_t *document);
