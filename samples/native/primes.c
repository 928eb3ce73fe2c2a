/* primes [LIMIT]: counts primes in three ways, so that a profile shows what each costs. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

NOINLINE static uint32_t count_by_division(uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t number = 2; number <= limit; number++) {
        uint32_t divisor = 2;
        while (divisor * divisor <= number && number % divisor != 0)
            divisor++;
        count += divisor * divisor > number;
    }
    return count;
}

NOINLINE static uint64_t power_mod(uint64_t base, uint32_t exponent, uint32_t modulus)
{
    uint64_t result = 1;
    for (; exponent > 0; exponent /= 2, base = base * base % modulus) {
        if (exponent % 2)
            result = result * base % modulus;
    }
    return result;
}

static bool passes_miller_rabin(uint32_t number, uint32_t base)
{
    for (uint32_t exponent = number - 1; base % number != 0; exponent /= 2) {
        uint64_t power = power_mod(base, exponent, number);
        if (power != 1)
            return power == number - 1 && exponent != number - 1;
        if (exponent % 2)
            break;
    }
    return true;
}

NOINLINE static uint32_t count_by_miller_rabin(uint32_t limit)
{
    uint32_t count = 1;
    /* No composite of 32 bits passes with all of these bases. */
    for (uint32_t number = 3; number <= limit; number += 2)
        count += passes_miller_rabin(number, 2) && passes_miller_rabin(number, 7) &&
                 passes_miller_rabin(number, 61);
    return count;
}

NOINLINE static uint32_t count_by_sieve(uint32_t limit, bool *composite)
{
    uint32_t count = 0;
    for (uint64_t number = 2; number <= limit; number++) {
        if (composite[number])
            continue;
        count++;
        for (uint64_t multiple = number * number; multiple <= limit; multiple += number)
            composite[multiple] = true;
    }
    return count;
}

int main(int argc, char **argv)
{
    long limit = argc > 1 ? strtol(argv[1], NULL, 10) : 5000000;
    if (limit < 2 || limit > 1000000000) {
        fputs("usage: primes [LIMIT], from 2 to 1000000000\n", stderr);
        return 2;
    }
    bool *composite = calloc((size_t)limit + 1, sizeof(bool));
    if (!composite) {
        perror("primes");
        return 1;
    }
    printf("division:     %u primes\n", count_by_division((uint32_t)limit));
    printf("Miller-Rabin: %u primes\n", count_by_miller_rabin((uint32_t)limit));
    printf("sieve:        %u primes\n", count_by_sieve((uint32_t)limit, composite));
    free(composite);
    return 0;
}
