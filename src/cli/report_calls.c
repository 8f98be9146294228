#include "cli/report_calls.h"

#include "output/calls/calls.h"

static bool choose_order(const string_list *keys, enum call_order *order, struct error *error)
{
    static const char *const names[] = {
        [BY_TOTAL] = "total", [BY_CALLS] = "calls", [BY_MEAN] = "mean", [BY_LONGEST] = "longest"};
    for (*order = BY_TOTAL; *order <= BY_LONGEST; ++*order)
        if (!keys->count || (keys->count == 1 && same_string(keys->items[0], names[*order])))
            return true;
    return usage_failure(error, "with --calls, --sort takes one of total, calls, mean and longest");
}

bool run_report_calls(struct invocation *invocation, const struct report_settings *settings,
                      struct error *error)
{
    enum call_order order;
    if (!choose_order(&settings->sort, &order, error))
        return false;
    if (invocation->inputs.count > 1)
        return usage_failure(error, "--calls reads one recording; give -i once");
    invocation->session.trace.default_itrace = CALLS_ITRACE;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return false;
    if (!calls_are_traced(session))
        return failure(error,
                       "%s: --calls needs every branch of a hardware trace; record with -e "
                       "intel_pt// or -e cs_etm//, and keep b in --itrace",
                       session->info->path);
    AUTO(tally_free) struct tally tally = {0};
    if (!report_calls(&invocation->out, session, &invocation->replay, order, settings->separator,
                      &tally, error))
        return false;
    invocation_account(invocation, session, &tally);
    return true;
}
