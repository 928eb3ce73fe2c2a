#pragma once

/* The next line of stdin, which the caller frees, or NULL. A terminal gets a prompt and editing. */
char *prompt_read(void);
