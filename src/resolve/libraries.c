#include "resolve/libraries.h"

#include "resolve/binary.h"

#include <limits.h>

enum { REGION_LIMIT = 8192, MANY_VERDICTS = 1 << 13 };

void libraries_free(struct libraries *libraries)
{
    table_free(&libraries->verdicts);
}

void libraries_trim(struct libraries *libraries)
{
    LOCKED(&libraries->lock);
    if (libraries->verdicts.count >= MANY_VERDICTS)
        table_free(&libraries->verdicts);
}

struct elf_image *mapped_image(struct user_files *files, const struct mapping *mapping)
{
    struct place place = {0};
    user_files_place(files, mapping, mapping->start, &place);
    return object_image(place.object);
}

/* The hashes of the base names in the file's dynamic entries with this tag. */
typedef ARRAY(uint64_t) hash_list;

static void add_dynamic_names(struct elf_image *image, uint64_t tag, hash_list *names)
{
    struct elf_section dynamic;
    struct elf_section strings;
    if (!image || !elf_image_section(image, ".dynamic", &dynamic) ||
        !elf_image_section(image, ".dynstr", &strings))
        return;
    const struct elf_facts *facts = elf_image_facts(image);
    struct reader entries = reader_of(dynamic.bytes, facts->big_endian);
    for (uint64_t found; (found = read_word(&entries, facts->word_size));) {
        struct reader name = reader_at(strings.bytes, read_word(&entries, facts->word_size), false);
        name.left = MIN(name.left, PATH_MAX);
        if (found == tag)
            array_push(names, hash_string(base_name(read_string(&name))));
    }
}

/* Maps each name that a loaded file answers to, to its mapping. Returns the program's, or NULL. */
static const struct mapping *name_loaded_files(struct libraries *libraries,
                                               const struct user_space *user,
                                               const struct mapping *library, struct table *by_name)
{
    const struct mapping *program = NULL;
    size_t visited = 0;
    regions_each (region, user->regions) {
        const struct mapping *mapping = region->mapping;
        mapping = mapping->replaced ? mapping->replaced : mapping;
        if (++visited > REGION_LIMIT)
            break;
        if (!is_file_text(mapping) || mapping->time > library->time)
            continue;
        program = mapping->is_program ? mapping : program;
        hash_list names = {0};
        array_push(&names, hash_string(base_name(mapping->backing->path)));
        add_dynamic_names(mapped_image(libraries->files, mapping), DT_SONAME, &names);
        array_each (name, &names) {
            const struct mapping *other = table_get(by_name, *name);
            if (!other || mapping->time < other->time)
                table_put(by_name, *name, (void *)mapping);
        }
        array_free(&names);
    }
    return program;
}

/* What the program needs, directly or not, stays loaded for good. */
static bool is_needed(struct libraries *libraries, const struct user_space *user,
                      const struct mapping *library)
{
    struct table by_name = {0};
    hash_list wanted = {0};
    const struct mapping *program = name_loaded_files(libraries, user, library, &by_name);
    if (program)
        add_dynamic_names(mapped_image(libraries->files, program), DT_NEEDED, &wanted);
    bool needed = false;
    for (size_t i = 0; !needed && i < wanted.count; i++) {
        const struct mapping *mapping = table_get(&by_name, wanted.items[i]);
        if (!mapping)
            continue;
        table_remove(&by_name, wanted.items[i]);
        needed = mapping->backing == library->backing &&
                 mapping->start - mapping->offset == library->start - library->offset;
        add_dynamic_names(mapped_image(libraries->files, mapping), DT_NEEDED, &wanted);
    }
    array_free(&wanted);
    table_free(&by_name);
    return needed;
}

static const struct mapping *program_of(const struct user_space *user)
{
    size_t visited = 0;
    regions_each (region, user->regions) {
        const struct mapping *mapping = region->mapping;
        mapping = mapping->replaced ? mapping->replaced : mapping;
        if (mapping->is_program && mapping->executable)
            return mapping;
        if (++visited > REGION_LIMIT)
            break;
    }
    return NULL;
}

/* Mostly the answer, and one that opens no third file. */
static bool is_needed_directly(struct libraries *libraries, const struct mapping *program,
                               const struct mapping *library)
{
    hash_list needed = {0};
    hash_list names = {0};
    array_push(&names, hash_string(base_name(library->backing->path)));
    add_dynamic_names(mapped_image(libraries->files, library), DT_SONAME, &names);
    struct elf_image *image = mapped_image(libraries->files, program);
    add_dynamic_names(image, DT_NEEDED, &needed);
    struct reader interpreter =
        reader_of(image ? elf_image_table(image, PT_INTERP).bytes : (struct span){0}, false);
    array_push(&needed, hash_string(base_name(read_string(&interpreter))));
    bool is_found = false;
    array_each (name, &names)
        array_each (wanted, &needed)
            is_found |= *name == *wanted;
    array_free(&names);
    array_free(&needed);
    return is_found;
}

static bool answers[] = {false, true};

/* The same for every process that runs the program. */
static bool is_needed_by_program(struct libraries *libraries, const struct user_space *user,
                                 const struct mapping *library)
{
    const struct mapping *program = program_of(user);
    if (!program)
        return false;
    uint64_t key = hash_mix((uintptr_t)program->backing, (uintptr_t)library->backing);
    bool *verdict = table_get(&libraries->verdicts, key);
    if (!verdict) {
        verdict = &answers[is_needed_directly(libraries, program, library)];
        table_add(&libraries->verdicts, key, verdict);
    }
    return *verdict;
}

static bool judge_once(struct libraries *libraries, const struct user_space *user,
                       const struct mapping *library, uint64_t key, bool is_thorough)
{
    LOCKED(&libraries->lock);
    if (!is_thorough && is_needed_by_program(libraries, user, library))
        return true;
    bool *verdict = table_get(&libraries->verdicts, key);
    if (!verdict) {
        verdict = &answers[is_needed(libraries, user, library)];
        table_add(&libraries->verdicts, key, verdict);
    }
    return *verdict;
}

bool library_stays_loaded(struct libraries *libraries, const struct user_space *user,
                          const struct mapping *library, bool is_thorough)
{
    if (library->is_program)
        return true;
    /* Mappings do not keep their addresses. */
    uint64_t key =
        hash_mix((uintptr_t)library->backing + is_thorough, (uint32_t)user->process->pid);
    key = hash_mix(hash_mix(key, library->start), library->time) & ~UINT64_C(1);
    _Atomic uint64_t *slot = &libraries->recent[(key >> 1) % COUNT_OF(libraries->recent)];
    uint64_t known = atomic_load_explicit(slot, memory_order_relaxed);
    if (known >> 1 != key >> 1) {
        known = key | judge_once(libraries, user, library, key, is_thorough);
        atomic_store_explicit(slot, known, memory_order_relaxed);
    }
    return known & 1;
}
