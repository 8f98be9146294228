#include "resolve/demangle.h"

#include "disasm/llvm_demangle.h"
#include "resolve/demangle_simple.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/*
 * libiberty's own limit refuses C++ names from 1,024 bytes, which real templates exceed; ours keeps
 * its recursion within a thread's stack. Back-references let a short name expand without bound.
 */
enum { MANGLED_LIMIT = 8192, D_MANGLED_LIMIT = 256, DEMANGLED_LIMIT = 128 << 10 };
enum { REFERENCE_LIMIT = 24 }; /* for demanglers that give no output before they end */

struct sink {
    struct text *out;
    size_t start;
    jmp_buf too_long;
};

static void collect(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;
    if (sink->out->size - sink->start > DEMANGLED_LIMIT)
        longjmp(sink->too_long, 1);
    text_add_bytes(sink->out, piece, size);
}

static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
                          int options, struct text *out, const char *name)
{
    struct sink sink = {.out = out, .start = out->size};
    if (!setjmp(sink.too_long)) {
        if (demangler(name, options, collect, &sink))
            return true;
    }
    out->size = sink.start;
    return false;
}

static size_t count_of(const char *name, char character)
{
    size_t count = 0;
    for (; (name = strchr(name, character)); name++)
        count++;
    return count;
}

/* Other parentheses belong to templates and enclosing functions, which tell functions apart. */
static size_t size_without_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    if (!at || strchr(at, '.'))
        return strlen(name);
    for (size_t depth = 0; at > name; at--)
        if ((depth += (size_t)((*at == ')') - (*at == '('))) == 0)
            return at[-1] == '!' ? strlen(name) : (size_t)(at - name);
    return strlen(name);
}

static bool demangle_d(struct text *out, const char *name, bool with_parameters)
{
    bool is_bounded = strlen(name) <= D_MANGLED_LIMIT || count_of(name, 'Q') <= REFERENCE_LIMIT;
    AUTO_FREE char *plain = is_bounded ? dlang_demangle(name, 0) : NULL;
    if (plain)
        text_add_bytes(out, plain,
                       with_parameters ? strlen(plain) : size_without_parameters(plain));
    return plain;
}

static bool demangle_rust(struct text *out, const char *name)
{
    size_t start = out->size;
    if (demangle_legacy_rust(out, name))
        return true;
    out->size = start;
    return run_demangler(rust_demangle_callback, 0, out, name);
}

/* What libiberty may not know: explicit object parameters, constraints and _BitInt. */
static bool demangle_new_cplusplus(struct text *out, const char *name, int options)
{
    for (const char *mark = name; (mark = strstr(mark, "NH")); mark++) {
        AUTO_FREE char *older = memory_format("%.*s%s", (int)(mark + 1 - name), name, mark + 2);
        if ((mark == name + 2 || (name[2] == 'Z' && mark[-1] == 'E')) &&
            run_demangler(cplus_demangle_v3_callback, options, out, older))
            return true;
    }
    /* Loading LLVM is slow, and nothing can stop it once a name has begun to expand. */
    bool may_be_new = strchr(name, 'Q') || strstr(name, "Tk") || strstr(name, "Tn") ||
                      strstr(name, "DB") || strstr(name, "DU") || strchr(name, 'F');
    AUTO_FREE char *plain = may_be_new && count_of(name, '_') <= REFERENCE_LIMIT
                                ? llvm_demangle(name, options & DMGL_PARAMS)
                                : NULL;
    if (plain)
        text_add(out, plain);
    return plain;
}

static bool demangle_bare(struct text *out, const char *name, bool with_parameters)
{
    if (name[1] == 'D')
        return demangle_d(out, name, with_parameters);
    int options =
        DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : 0);
    /* Rust first: its legacy names are valid C++ too, which would keep their hash. */
    return demangle_rust(out, name) ||
           run_demangler(cplus_demangle_v3_callback, options, out, name) ||
           (name[1] == 'Z' && demangle_new_cplusplus(out, name, options));
}

static bool demangle_any(struct text *out, const char *name, bool with_parameters)
{
    if (name[0] != '_') {
        size_t start = out->size;
        if (name[0] == 'L' ? demangle_java(out, name) : demangle_ocaml(out, name))
            return true;
        out->size = start;
        return false;
    }
    size_t length = strcspn(name, "@");
    if (length < 3 || !strchr("ZRD", name[1]) || length > MANGLED_LIMIT)
        return false;
    AUTO_FREE char *bare = memory_check(strndup(name, length));
    if (!demangle_bare(out, bare, with_parameters))
        return false;
    if (ends_with(name, "@plt"))
        text_add(out, "@plt");
    return true;
}

bool demangle(struct text *out, const char *name)
{
    return demangle_any(out, name, false);
}

bool demangle_signature(struct text *out, const char *name)
{
    return demangle_any(out, name, true);
}
