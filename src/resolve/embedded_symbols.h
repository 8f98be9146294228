/* Names from the symbol tables in a simpleperf recording, for code that no file at hand names. */
#pragma once

#include "resolve/resolver.h"

/* NULL if the recording has none. */
struct embedded_symbols *embedded_symbols_create(struct resolver *resolver);
void embedded_symbols_destroy(struct embedded_symbols *embedded);
/* Changes the place if it has no name, and the recording has one for it. Thread-safe. */
void embedded_symbols_place(struct embedded_symbols *embedded, uint64_t address,
                            struct place *place);
