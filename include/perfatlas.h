/* libperfatlas: names, instructions and call stacks for Linux perf recordings. */
#pragma once
