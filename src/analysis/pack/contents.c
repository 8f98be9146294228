#include "analysis/pack/contents.h"

#include "analysis/pack/core_copy.h"
#include "analysis/pack/strip.h"
#include "locate/bundle.h"
#include "resolve/anonymous.h"

#include <ctype.h>

enum { MEMBER_NAME_LIMIT = 64 };

static bool is_only_dwarf(enum file_role role)
{
    return role == ROLE_DWZ || role == ROLE_DWO || role == ROLE_DWP;
}

/* The name is only a courtesy to whoever unpacks the bundle; the number makes it unique. */
static const char *member_name(struct manifest *manifest, const char *path)
{
    char *name = arena_format(&manifest->arena, "files/%04zu-%.*s", manifest->files.count + 1,
                              MEMBER_NAME_LIMIT, base_name(path));
    for (char *at = name + strlen("files/"); *at; at++)
        if (!isascii(*at) || (!isalnum(*at) && !strchr("._+-", *at)))
            *at = '_';
    return name;
}

static const char *add_member(struct contents *contents, const struct search_account *account,
                              bool no_debug)
{
    struct manifest *manifest = &contents->manifest;
    const struct candidate *found = &account->search->found;
    struct bundle_member member = {.file = found->file, .modified = found->file->status.st_mtim};
    if (found->live)
        member.own_file = core_copy(found);
    else if (no_debug)
        member.own_file = strip_dwarf(found->file);
    if (member.own_file)
        member.file = member.own_file;
    array_push(&contents->members, member);

    const char *name = member_name(manifest, found->file->path);
    array_push(&manifest->files,
               (struct packed_file){name, printable(&manifest->arena, found->file->path),
                                    account->role, member.file->bytes.size});
    return name;
}

static void add_searches(struct contents *contents, struct locator *locator, bool no_debug)
{
    AUTO_ARRAY search_account_list accounts = locator_searches(locator);
    AUTO(table_free) struct table names = {0}; /* by file */
    array_each (account, &accounts) {
        const struct file *file = account->search->found.file;
        if (no_debug && is_only_dwarf(account->role))
            continue;
        const char *member = table_get(&names, (uintptr_t)file);
        if (file && !member) {
            member = add_member(contents, account, no_debug);
            table_put(&names, (uintptr_t)file, (void *)member);
        }
        array_push(&contents->manifest.searches,
                   (struct packed_search){account->key, member, *account->search});
    }
}

void contents_choose(struct contents *contents, struct session *session, bool no_debug)
{
    struct manifest *manifest = &contents->manifest;
    manifest->recording_path = session->bundle ? bundle_manifest(session->bundle)->recording_path
                                               : printable(&manifest->arena, session->info->path);
    struct stat status;
    for (size_t i = 0; recording_descriptor(session->recording, i) >= 0; i++) {
        if (fstat(recording_descriptor(session->recording, i), &status) == 0)
            manifest->recording_size += (uint64_t)status.st_size;
        manifest->recording_is_folder =
            i || session->info->folder ||
            (session->bundle && bundle_manifest(session->bundle)->recording_is_folder);
    }
    manifest->arch = session->options.arch ? session->arch->name : NULL;
    manifest->guest_code = session->options.resolver.guest_code;
    array_each (hint, anonymous_code_hints(resolver_anonymous_code(session->resolver)))
        array_push(&manifest->hints, printable(&manifest->arena, *hint));
    add_searches(contents, session->locator, no_debug);
}

void contents_free(struct contents *contents)
{
    array_each (member, &contents->members)
        file_close(member->own_file);
    array_free(&contents->members);
    manifest_free(&contents->manifest);
}
