/*
 * A sample comes too seldom for its code and data to stay in the processor's caches, and each page
 * that it touches costs a miss. What every sample needs is therefore kept together.
 */
#pragma once

#define HANDLER_CODE __attribute__((section("handler_code"), flatten))
#define HANDLER_DATA __attribute__((section("handler_data")))
