#include "resolve/user_files.h"

#include "resolve/binary.h"

enum { BACKING_LOCK_COUNT = 64 };

/* Marks an offset that no segment loads, so that it cannot be taken for an address. */
#define UNLOADED_BIT (UINT64_C(1) << 62)

struct file_object {
    struct object object;
    struct binary *binary; /* shared with other objects of the same file; NULL without a file */
    enum reason missing;
    enum reason doubt;
};

/* What a backing resolved to. */
struct resolved {
    struct file_object *object;
    uint64_t valid_from;
    struct file_object *overwritten; /* for mappings before `valid_from` */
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
    struct span held =
        self->binary ? elf_image_bytes(binary_image(self->binary), address) : (struct span){0};
    if (!held.size) {
        origin->remedy = self->binary ? "give the program itself, not its debug file, with --symfs"
                                      : object_remedy(object, self->missing);
        return 0;
    }
    origin->source = object->names_source;
    origin->caveat = self->doubt ? "no build-id shows that this is the file that ran" : NULL;
    memcpy(bytes, held.data, MIN(size, held.size));
    return MIN(size, held.size);
}

static struct binary *binary_of(struct object *object, uint64_t *bias)
{
    *bias = 0;
    return file_object_of(object)->binary;
}

static void each_symbol(struct object *object,
                        void (*visit)(void *context, const struct symbol *symbol), void *context)
{
    if (file_object_of(object)->binary)
        binary_each_symbol(file_object_of(object)->binary, visit, context);
}

static void destroy_object(struct object *object)
{
    free(file_object_of(object));
}

static const struct object_ops file_ops = {
    .name = name_address,
    .read = read_bytes,
    .binary = binary_of,
    .each_symbol = each_symbol,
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
    table_free(&files->binaries);
    table_free(&files->objects);
    arena_free(&files->arena);
    free(files);
}

/* Without a build-id, a file for another processor would pass on the user's word. */
static enum reason judge_program(void *context, struct candidate *candidate, struct error *why)
{
    const struct arch *recorded = context;
    struct elf_image *image = elf_image_open(candidate->file, why);
    if (!image)
        return REASON_FILE_DAMAGED;
    struct elf_facts facts = *elf_image_facts(image);
    elf_image_close(image);
    const struct arch *arch = arch_by_elf(facts.machine, facts.word_size);
    if (facts.type != ET_EXEC && facts.type != ET_DYN) {
        error_set(why, ERROR_FAILURE, "it is neither a program nor a shared library");
        return REASON_FILE_DAMAGED;
    }
    if (candidate->doubt == REASON_VOUCHED && recorded && arch && arch != recorded &&
        arch != recorded->compat && arch->compat != recorded) {
        error_set(why, ERROR_FAILURE, "it is for %s, and the recording is of %s", arch->name,
                  recorded->name);
        return REASON_FILE_UNVERIFIABLE;
    }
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

static void attach_binary(struct user_files *files, struct file_object *self,
                          const struct backing *backing, const struct file *file)
{
    uint64_t key = hash_mix(hash_string(backing->path), (uintptr_t)file);
    self->binary = table_get(&files->binaries, key);
    if (!self->binary) {
        self->binary = binary_open(files->context->locator, file, backing->path, NULL, 0, NULL);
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
        attach_binary(files, self, backing, search->found.file);
    }
    resolver_adopt(files->resolver, &self->object);
    table_put(&files->objects, hash, self);
    return self;
}

static const struct search *search_for(const struct user_files *files,
                                       const struct backing *backing, bool overwritten)
{
    if (backing->kind == BACKING_SPECIAL)
        return NULL;
    struct wanted_file wanted = {
        .role = backing->kind == BACKING_VDSO ? ROLE_VDSO : ROLE_PROGRAM,
        .path = backing->path,
        .build_id = backing->build_id,
        .backing = backing,
        .overwritten = overwritten,
        .judge = judge_program,
        .context = (void *)files->context->arch,
    };
    return locate(files->context->locator, &wanted);
}

static struct lock *lock_for(struct user_files *files, const struct backing *backing)
{
    return &files->backing_locks[hash_mix(0, (uintptr_t)backing) % BACKING_LOCK_COUNT];
}

static struct resolved *resolve_backing(struct user_files *files, struct backing *backing)
{
    LOCKED(lock_for(files, backing));
    struct resolved *resolved = backing->resolved;
    if (resolved)
        return resolved;
    const struct search *search = search_for(files, backing, false);
    struct file_object *object = share_object(files, backing, search);
    lock_take(&files->lock);
    resolved = ARENA_NEW(&files->arena, struct resolved);
    lock_drop(&files->lock);
    resolved->object = object;
    resolved->valid_from = search && !search->failure ? search->valid_from : 0;
    backing->resolved = resolved;
    return resolved;
}

static struct file_object *object_of(struct user_files *files, const struct mapping *mapping)
{
    struct backing *backing = mapping->backing;
    struct resolved *resolved = backing->resolved;
    if (!resolved)
        resolved = resolve_backing(files, backing);
    uint64_t mapped = mapping->time ? mapping->time : files->context->info->first_sample_time;
    if (!mapped || mapped >= resolved->valid_from)
        return resolved->object;
    LOCKED(lock_for(files, backing));
    if (!resolved->overwritten)
        resolved->overwritten = share_object(files, backing, search_for(files, backing, true));
    return resolved->overwritten;
}

void user_files_place(struct user_files *files, const struct mapping *mapping, uint64_t address,
                      struct place *place)
{
    struct file_object *self = object_of(files, mapping);
    /* Kernels have recorded various things as the offset of a vdso. */
    uint64_t offset = mapping->backing->kind == BACKING_FILE ? mapping_file_offset(mapping, address)
                                                             : address - mapping->start;
    place->object = &self->object;
    place->file_offset = offset;
    place->address = offset;
    if (self->binary && !elf_image_address_of(binary_image(self->binary), offset, &place->address))
        place->address = offset | UNLOADED_BIT;
}
