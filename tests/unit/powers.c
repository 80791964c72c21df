/* Derives lib/number/powers_of_ten.c in exact arithmetic, and prints it. A test compares the two.
 */
#include "number/powers_of_ten.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LIMB_COUNT = 80,
    FRACTION_LIMBS = 40 /* enough for the top 128 bits of 10^-324 */
};

/* Repeated division loses nothing, since floor(floor(x / a) / b) is floor(x / ab). */
static void scale_by_ten(uint32_t *limbs, int exponent)
{
    for (; exponent > 0; exponent--) {
        uint64_t carry = 0;
        for (int i = 0; i < LIMB_COUNT; i++, carry >>= 32)
            limbs[i] = (uint32_t)(carry += 10 * (uint64_t)limbs[i]);
    }
    for (; exponent < 0; exponent++) {
        uint64_t remainder = 0;
        for (int i = LIMB_COUNT - 1; i >= 0; i--, remainder %= 10)
            limbs[i] = (uint32_t)((remainder = remainder << 32 | limbs[i]) / 10);
    }
}

int main(void)
{
    printf("/* 10^%d to 10^%d. Written by tests/unit/powers.c. */\n#include "
           "\"number/powers_of_ten.h\"\n\n"
           "const dt_power dt_powers[2 * DT_POWER_LIMIT + 1] = {",
           -DT_POWER_LIMIT, DT_POWER_LIMIT);
    for (int exponent = -DT_POWER_LIMIT; exponent <= DT_POWER_LIMIT; exponent++) {
        uint32_t limbs[LIMB_COUNT] = {[FRACTION_LIMBS] = 1};
        scale_by_ten(limbs, exponent);
        dt_uint128 top_bits = 0;
        int bit = 32 * LIMB_COUNT;
        while (top_bits >> 127 == 0) {
            bit--;
            top_bits = top_bits << 1 | (limbs[bit / 32] >> bit % 32 & 1);
        }
        if (bit + 127 - 32 * FRACTION_LIMBS != dt_floor_log2_pow10(exponent))
            return 1;
        printf("%s{0x%016" PRIx64 ", 0x%016" PRIx64 "},", exponent % 2 ? " " : "\n    ",
               (uint64_t)(top_bits >> 64), (uint64_t)top_bits);
    }
    puts("\n};");
    return 0;
}
