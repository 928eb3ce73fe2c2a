/* page.html with its style and scripts, as embed.cmake writes it. Both parts end in a NUL. */
#pragma once

extern const unsigned char template_before_data[];
extern const unsigned char template_after_data[];
