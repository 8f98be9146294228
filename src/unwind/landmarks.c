#include "unwind/landmarks.h"

#include "base/text.h"

bool starts_a_stack(const char *name, bool is_return)
{
    static const char *const names[] = {"_dl_start_user", "clone",           "__clone",
                                        "clone3",         "__clone3",        "thread_start",
                                        "__startcontext", "__start_context", "__makecontext_ret"};
    for (size_t i = 0; is_return && i < COUNT_OF(names); i++)
        if (same_string(name, names[i]))
            return true;
    return same_string(name, "_start");
}

static bool is_among(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (starts_with(name, *names) &&
            (!name[strlen(*names)] || same_string(name + strlen(*names), ".abi0")))
            return true;
    return false;
}

enum reason end_in_go_runtime(const struct function *function, size_t offset)
{
    static const char *const starts[] = {"goexit", "rt0_go", NULL};
    /* These move to another stack, and their CFI goes on as if they had not. */
    static const char *const switches[] = {"systemstack", "mcall",       "morestack",
                                           "asmcgocall",  "cgocallback", "nanotime1",
                                           "walltime",    "gogo",        NULL};
    if (!function || !offset || !starts_with(function->raw_name, "runtime."))
        return REASON_NONE;
    const char *name = function->raw_name + strlen("runtime.");
    if (is_among(name, switches))
        return REASON_STACK_SWITCH;
    return is_among(name, starts) ? REASON_STACK_COMPLETE : REASON_NONE;
}

/* V8's bytecode handlers. */
bool runs_in_frame_of_caller(const struct function *function)
{
    return function && starts_with(function->raw_name, "Builtins_");
}
