#include "resolve/user_files.h"

#include "image/other_format.h"
#include "image/zip.h"
#include "resolve/binary.h"
#include "resolve/segment_fit.h"

#include <inttypes.h>

enum { BACKING_LOCK_COUNT = 64 };

/* Marks an offset that no segment loads, so that it cannot be taken for an address. */
#define UNLOADED_BIT (UINT64_C(1) << 62)

struct file_object {
    struct object object;
    struct binary *binary; /* shared with other objects of the same file; NULL without a file */
    enum reason missing;
    enum reason doubt;
    const struct file *archive; /* a zip, whose libraries are mapped straight from it; or NULL */
    ARRAY(struct mapped_member {
        uint64_t offset;
        uint64_t size;
        struct file_object *object;
    }) members; /* those seen so far */
};

/* What a search for a backing came to. */
struct resolved {
    struct file_object *object;
    enum identity identity;
    uint64_t valid_from;
    uint64_t surely_from;
};

struct user_files {
    struct resolver *resolver;
    const struct resolver_context *context;
    /* A search may be slow, so it holds up only the few backings that share its lock. */
    struct lock backing_locks[BACKING_LOCK_COUNT];

    struct lock lock;
    struct arena arena;
    struct table objects;  /* by account_hash() */
    struct table binaries; /* by file and recorded path */
    struct table further;  /* what searches other than a backing's first came to */
    ARRAY(struct file *) member_files;
};

static struct file_object *file_object_of(struct object *object)
{
    return CONTAINER_OF(object, struct file_object, object);
}

static struct naming name_address(struct object *object, uint64_t address)
{
    const struct file_object *self = file_object_of(object);
    struct naming naming = {.missing = self->missing};
    if (self->binary)
        naming.missing = binary_symbol(self->binary, address, &naming.symbol);
    if (!naming.missing)
        naming.doubt = self->doubt;
    return naming;
}

static size_t read_bytes(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                         size_t size, struct code_origin *origin)
{
    (void)time;
    const struct file_object *self = file_object_of(object);
    size_t got = binary_read(self->binary, address, bytes, size);
    if (!got) {
        origin->remedy = self->binary ? "give the program itself, not its debug file, with --symfs"
                                      : object_remedy(object, self->missing);
        return 0;
    }
    origin->source = object->names_source;
    origin->caveat = self->doubt ? "no build-id shows that this is the file that ran" : NULL;
    return got;
}

static struct binary *binary_of(struct object *object, uint64_t *bias)
{
    *bias = 0;
    return file_object_of(object)->binary;
}

static void destroy_object(struct object *object)
{
    struct file_object *self = file_object_of(object);
    array_free(&self->members);
    free(self);
}

static const struct object_ops file_ops = {
    .name = name_address,
    .read = read_bytes,
    .binary = binary_of,
    .each_symbol = each_symbol_of_binary,
    .destroy = destroy_object,
};

struct user_files *user_files_create(struct resolver *resolver)
{
    struct user_files *files = NEW(struct user_files);
    files->resolver = resolver;
    files->context = resolver_context(resolver);
    return files;
}

void user_files_destroy(struct user_files *files)
{
    if (!files)
        return;
    struct binary *binary;
    for (size_t at = 0; (binary = table_next(&files->binaries, &at));)
        binary_close(binary);
    array_each (file, &files->member_files)
        file_close(*file);
    array_free(&files->member_files);
    table_free(&files->binaries);
    table_free(&files->objects);
    table_free(&files->further);
    arena_free(&files->arena);
    free(files);
}

struct program_needs {
    const struct arch *arch;
    const struct mapping *to_fit; /* or NULL */
};

/* Without a build-id, a file for another processor would pass on the user's word. */
static enum reason judge_program(void *context, struct candidate *candidate, struct error *why)
{
    const struct program_needs *needs = context;
    const struct arch *recorded = needs->arch;
    if (zip_holds_elf(candidate->file->bytes))
        return REASON_NONE;
    struct elf_image *image = elf_image_open(candidate->file, why);
    if (!image)
        return REASON_FILE_DAMAGED;
    struct elf_facts facts = *elf_image_facts(image);
    bool is_displaced = needs->to_fit && segment_fit(image, needs->to_fit) <= FIT_POOR;
    elf_image_close(image);
    const struct arch *arch = arch_by_elf(facts.machine, facts.word_size);
    if (facts.type != ET_EXEC && facts.type != ET_DYN)
        return refusal(why, REASON_FILE_DAMAGED, "it is neither a program nor a shared library");
    if (candidate->doubt && recorded && arch && arch != recorded && arch != recorded->compat &&
        arch->compat != recorded)
        return refusal(why, REASON_FILE_UNVERIFIABLE, "it is for %s, and the recording is of %s",
                       arch->name, recorded->name);
    if (is_displaced)
        return refusal(why, REASON_CONTRADICTED, "its code does not lie at offset 0x%" PRIx64,
                       needs->to_fit->offset);
    return REASON_NONE;
}

/* Backings share an object when `explain` would say the very same of them. */
static uint64_t account_hash(const struct backing *backing, const struct search *search)
{
    uint64_t hash = hash_string(backing->path);
    if (!search)
        return hash;
    hash = hash_mix(hash, (uintptr_t)search->found.file);
    hash = hash_mix(hash, (uint64_t)search->failure << 32 | search->found.doubt);
    hash = hash_mix(hash, hash_bytes(backing->build_id.bytes, sizeof backing->build_id.bytes));
    hash = hash_mix(hash, search->evidence ? hash_string(search->evidence) : 0);
    for (size_t i = 0; i < search->step_count; i++)
        hash = hash_mix(hash, hash_string(search->steps[i]));
    return hash;
}

static void attach_binary(struct user_files *files, struct file_object *self, const char *path,
                          const struct file *file)
{
    if (zip_holds_elf(file->bytes)) {
        self->archive = file;
        self->missing = REASON_NOT_ELF;
        return;
    }
    uint64_t key = hash_mix(hash_string(path), (uintptr_t)file);
    self->binary = table_get(&files->binaries, key);
    if (!self->binary) {
        self->binary = binary_open(files->context->locator, file, path, NULL, 0, NULL);
        if (!self->binary) {
            self->missing = REASON_FILE_DAMAGED;
            return;
        }
        table_put(&files->binaries, key, self->binary);
    }
    const struct elf_facts *facts = elf_image_facts(binary_image(self->binary));
    self->object.arch = arch_by_elf(facts->machine, facts->word_size);
    self->object.big_endian = facts->big_endian;
    self->object.build_id = facts->build_id;
    self->object.names_source = printable(&files->arena, file->path);
}

/* `search` is NULL for the kernel's special pages, which no file backs. */
static struct file_object *share_object(struct user_files *files, const struct backing *backing,
                                        const struct search *search)
{
    uint64_t hash = account_hash(backing, search);
    LOCKED(&files->lock);
    struct file_object *self = table_get(&files->objects, hash);
    if (self)
        return self;
    self = NEW(struct file_object);
    self->object = (struct object){
        .ops = &file_ops,
        .kind = backing->kind == BACKING_VDSO ? OBJECT_VDSO : OBJECT_FILE,
        .path = backing->shown,
        .name = base_name(backing->shown),
        .recorded_path = backing->shown,
        .build_id = backing->build_id,
        .arch = files->context->arch,
        .big_endian = files->context->info->big_endian,
        .search = search,
        .remedy = search ? NULL : "none is needed: the kernel provides this page, without symbols",
    };
    self->missing = search ? search->failure : REASON_NO_SYMBOLS;
    if (search && !search->failure) {
        self->doubt = search->found.doubt;
        attach_binary(files, self, backing->path, search->found.file);
    }
    resolver_adopt(files->resolver, &self->object);
    table_put(&files->objects, hash, self);
    return self;
}

/* NULL without a file. */
static const void *contents_of(const struct resolved *resolved)
{
    const struct file_object *self = resolved->object;
    return self->binary ? (const void *)self->binary : self->archive;
}

static struct resolved *resolve(struct user_files *files, const struct backing *backing,
                                enum attempt attempt, const struct mapping *to_fit)
{
    struct wanted_file wanted = {
        .role = backing->kind == BACKING_VDSO ? ROLE_VDSO : ROLE_PROGRAM,
        .path = backing->path,
        .build_id = backing->build_id,
        .backing = backing,
        .attempt = attempt,
        .to_fit = to_fit,
        .judge = judge_program,
        .context = &(struct program_needs){files->context->arch, to_fit},
    };
    const struct search *search =
        backing->kind == BACKING_SPECIAL ? NULL : locate(files->context->locator, &wanted);
    struct resolved resolved = {share_object(files, backing, search)};
    if (contents_of(&resolved) && search) {
        resolved.identity = search->identity;
        resolved.valid_from = search->valid_from;
        resolved.surely_from = search->surely_from;
    }
    LOCKED(&files->lock);
    return ARENA_CLONE(&files->arena, &resolved);
}

static struct lock *lock_for(struct user_files *files, const struct backing *backing)
{
    return &files->backing_locks[hash_mix(0, (uintptr_t)backing) % BACKING_LOCK_COUNT];
}

static const struct resolved *resolve_first(struct user_files *files, struct backing *backing)
{
    if (backing->resolved)
        return backing->resolved;
    LOCKED(lock_for(files, backing));
    if (!backing->resolved)
        backing->resolved = resolve(files, backing, ATTEMPT_FIRST, NULL);
    return backing->resolved;
}

static const struct resolved *resolve_further(struct user_files *files,
                                              const struct backing *backing, enum attempt attempt,
                                              const struct mapping *to_fit)
{
    uint64_t key = hash_mix((uintptr_t)backing, attempt);
    if (to_fit)
        key = hash_mix(hash_mix(key, to_fit->offset), to_fit->end - to_fit->start);
    LOCKED(lock_for(files, backing));
    lock_take(&files->lock);
    struct resolved *resolved = table_get(&files->further, key);
    lock_drop(&files->lock);
    if (resolved)
        return resolved;
    resolved = resolve(files, backing, attempt, to_fit);
    lock_take(&files->lock);
    table_add(&files->further, key, resolved);
    lock_drop(&files->lock);
    return resolved;
}

static const struct mapped_member *member_at(struct user_files *files, struct file_object *zip,
                                             uint64_t offset)
{
    array_each (member, &zip->members)
        if (offset - member->offset < member->size)
            return member;
    struct zip_member found;
    if (!zip_member_at(zip->archive->bytes, offset, &found))
        return NULL;
    const char *name = printable_copy(&files->arena, found.name.data, found.name.size);
    struct file *file =
        file_borrow(arena_format(&files->arena, "%s!/%s", zip->archive->path, name), found.bytes);
    array_push(&files->member_files, file);
    struct file_object *self = NEW(struct file_object);
    *self = (struct file_object){zip->object, .doubt = zip->doubt};
    self->object.path = arena_format(&files->arena, "%s!/%s", zip->object.path, name);
    self->object.name = base_name(name);
    attach_binary(files, self, self->object.path, file);
    if (!self->binary && !may_be_elf(found.bytes))
        self->missing = REASON_NOT_ELF;
    resolver_adopt(files->resolver, &self->object);
    array_push(&zip->members, (struct mapped_member){found.offset, found.bytes.size, self});
    return &zip->members.items[zip->members.count - 1];
}

/* In a zip, turns both into what they would be had the member been mapped by itself. */
static void enter_member(struct user_files *files, struct resolved *resolved,
                         struct mapping *mapping, uint64_t address)
{
    if (!resolved->object->archive)
        return;
    LOCKED(&files->lock);
    const struct mapped_member *member =
        member_at(files, resolved->object, mapping_file_offset(mapping, address));
    if (member) {
        resolved->object = member->object;
        mapping->offset -= member->offset;
    }
}

/* An anonymous backing that comes here is a memfd. */
static bool maps_a_file(const struct mapping *mapping)
{
    return mapping->backing->kind == BACKING_FILE || mapping->backing->kind == BACKING_ANONYMOUS;
}

static enum segment_fit fit_of(const struct resolved *resolved, const struct mapping *mapping)
{
    struct binary *binary = resolved->object->binary;
    return binary && mapping->executable && maps_a_file(mapping)
               ? segment_fit(binary_image(binary), mapping)
               : FIT_EXACT;
}

/* The object address that the offset would have if the file's code went on that far. */
static bool address_as_code(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    size_t count;
    const struct elf_segment *segment = elf_image_segments(image, &count);
    const struct elf_segment *code = NULL;
    for (; count; count--, segment++)
        if (segment->executable && segment->file_size &&
            (!code || offset - segment->offset < segment->file_size))
            code = segment;
    *address = code ? offset - code->offset + code->address : 0;
    return code;
}

static void place_in(const struct resolved *resolved, enum segment_fit fit,
                     const struct mapping *mapping, uint64_t address, struct place *place)
{
    struct file_object *self = resolved->object;
    /* Kernels have recorded various things as the offset of a vdso. */
    uint64_t offset =
        maps_a_file(mapping) ? mapping_file_offset(mapping, address) : address - mapping->start;
    place->object = &self->object;
    place->file_offset = offset;
    place->address = offset;
    place->claim = (struct claim){0};
    if (!self->binary)
        return;
    const struct elf_image *image = binary_image(self->binary);
    if (!elf_image_address_of(image, offset, &place->address))
        place->address = offset | UNLOADED_BIT;
    uint64_t as_code;
    if (!mapping->executable || !address_as_code(image, offset, &as_code))
        return;
    /* A build-id is the better evidence, since mprotect() can give a mapping any bounds. */
    enum identity identity = resolved->identity;
    place->claim = (struct claim){
        .identity = fit <= FIT_POOR ? MAX(identity, IDENTITY_WEAK) : identity,
        .is_displaced = fit == FIT_DISPLACED || (identity == IDENTITY_UNKNOWN && fit != FIT_EXACT),
        .fits_badly = identity == IDENTITY_SUSPECT ? fit != FIT_EXACT
                                                   : identity == IDENTITY_WEAK && fit == FIT_POOR,
        .skew = place->address - as_code,
    };
}

static void place_in_file_or_member(struct user_files *files, struct resolved resolved,
                                    struct mapping mapping, uint64_t address, struct place *place)
{
    enter_member(files, &resolved, &mapping, address);
    place_in(&resolved, fit_of(&resolved, &mapping), &mapping, address, place);
}

void user_files_place(struct user_files *files, const struct mapping *mapping, uint64_t address,
                      struct place *place)
{
    const struct resolved *resolved = resolve_first(files, mapping->backing);
    uint64_t mapped = mapping->time ? mapping->time : files->context->info->first_sample_time;
    bool is_early = (mapped && mapped < resolved->valid_from) || mapped < resolved->surely_from;
    enum attempt attempt = is_early ? ATTEMPT_OVERWRITTEN : ATTEMPT_FIRST;
    if (attempt)
        resolved = resolve_further(files, mapping->backing, attempt, NULL);
    if (resolved->object->archive) {
        place_in_file_or_member(files, *resolved, *mapping, address, place);
        return;
    }
    enum segment_fit fit = fit_of(resolved, mapping);
    /* patchelf moves code within a file and keeps its build-id, so another copy may be the one. */
    if (fit <= FIT_POOR) {
        const struct resolved *other = resolve_further(files, mapping->backing, attempt, mapping);
        if (other->object->binary) {
            resolved = other;
            fit = fit_of(other, mapping);
        }
    }
    place_in(resolved, fit, mapping, address, place);
}

bool user_files_place_instead(struct user_files *files, const struct mapping *mapping,
                              uint64_t address, struct place *place)
{
    const struct backing *backing = mapping->backing;
    const struct resolved *first = resolve_first(files, mapping->backing);
    if (contents_of(first) && !backing->build_id_from_table)
        return false;
    const struct resolved *other = resolve_further(files, backing, ATTEMPT_UNPROVEN, NULL);
    if (!contents_of(other) || contents_of(other) == contents_of(first))
        return false;
    place_in_file_or_member(files, *other, *mapping, address, place);
    return place->claim.identity;
}
