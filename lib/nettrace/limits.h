/* What the reader accepts. docs/reports.md states these to users. */
#pragma once

/* A stream that goes beyond one of these is refused at that point. */
#define NETTRACE_MAX_BLOCK_BYTES (16U << 20)
#define NETTRACE_MAX_STACK_BYTES (256U << 20) /* of memory, between two sequence points */
#define NETTRACE_MAX_STACK_FRAMES 65536U
#define NETTRACE_MAX_TYPES 65536U
#define NETTRACE_MAX_DEFINITION_BYTES (16U << 20) /* of all types together */
#define NETTRACE_MAX_THREAD_ROWS (1U << 22)       /* of version 6, at one time */
#define NETTRACE_MAX_LABEL_LISTS (1U << 22)       /* between two sequence points */

/* A type that goes beyond one of these has no described fields. Its events are still read. */
#define NETTRACE_MAX_FIELDS 1024U
#define NETTRACE_MAX_NESTING 32U

/* Beyond this many threads, the reader forgets their sequence numbers and starts again. */
#define NETTRACE_MAX_THREADS (1U << 18)
