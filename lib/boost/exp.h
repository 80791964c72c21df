/* The exponential function of boosting's gradients. */
#ifndef DT_BOOST_EXP_H
#define DT_BOOST_EXP_H

#include "base/compiler.h"

#include <math.h>
#include <stdint.h>

/*
 * e^x to seven digits, with x clamped to [-64, 64]. Unlike expf(), it vectorizes and is the same on
 * every system. With x = k ln 2 + r, a Taylor series gives e^r, and k is added to its exponent.
 */
DT_INLINE float dt_approximate_exp(float x)
{
    union {
        float number;
        uint32_t bits;
    } clamped = {x}, rounded, power;
    const uint32_t sign_bit = 0x80000000, bits_of_64 = 0x42800000;
    const int32_t magnitude = (int32_t)(clamped.bits & ~sign_bit);
    clamped.bits = (clamped.bits & sign_bit) | (uint32_t)DT_MIN(magnitude, (int32_t)bits_of_64);

    const float rounding_bias =
        0x1.8p23F; /* adding this leaves the nearest integer in the low bits */
    const float ln2_high = 0x1.62ep-1F, ln2_low = 0x1.0bfbe8p-15F;
    rounded.number = clamped.number * (float)M_LOG2E + rounding_bias;
    const float k = rounded.number - rounding_bias;
    const float r = clamped.number - k * ln2_high - k * ln2_low;
    const float high_order_terms = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720));
    power.number = 1 + r * (1 + r * (1.0F / 2 + r * (1.0F / 6 + r * high_order_terms)));
    power.bits += rounded.bits << 23;
    return power.number;
}

#endif
