/* Nearly all the time goes to: main, outer, middle (inlined), leaf, run (inlined). */
#include "shapes.h"

static INLINED unsigned long middle(unsigned long rounds)
{
    return leaf(rounds) + shapes::mixer<31>().run(sink);
}

OUT_OF_LINE unsigned long outer(unsigned long rounds)
{
    return middle(rounds) * shapes::in_both(2);
}

int main()
{
    /* gcc describes this function inside main. */
    auto local = [](unsigned long rounds) OUT_OF_LINE { return shapes::mixer<5>().run(rounds); };
    sink = shapes::twice(local, sink) + outer(40000000);
    return 0;
}
