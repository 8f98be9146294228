/* Settings of the allocator, which are the program's to make and not the library's. */
#pragma once

/* Call before any thread starts. */
void heap_use_huge_pages(void);
