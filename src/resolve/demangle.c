#include "resolve/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/*
 * libiberty's own limit refuses C++ names from 1,024 bytes, which real templates exceed; ours keeps
 * its recursion within a thread's stack. Back-references let a short name expand without bound.
 */
enum { MANGLED_LIMIT = 8192, D_MANGLED_LIMIT = 256, DEMANGLED_LIMIT = 128 << 10 };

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

static bool demangle_bare(struct text *out, const char *name)
{
    if (name[1] == 'D') {
        AUTO_FREE char *plain = strlen(name) <= D_MANGLED_LIMIT ? dlang_demangle(name, 0) : NULL;
        if (plain)
            text_add_bytes(out, plain, strcspn(plain, "("));
        return plain;
    }
    /* Rust first: its legacy names are valid C++ too, which would keep their hash. */
    return run_demangler(rust_demangle_callback, 0, out, name) ||
           run_demangler(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT, out, name);
}

bool demangle(struct text *out, const char *name)
{
    size_t length = strcspn(name, "@");
    if (name[0] != '_' || length < 3 || !strchr("ZRD", name[1]) || length > MANGLED_LIMIT)
        return false;
    AUTO_FREE char *bare = memory_check(strndup(name, length));
    if (!demangle_bare(out, bare))
        return false;
    if (ends_with(name, "@plt"))
        text_add(out, "@plt");
    return true;
}
