/* Compares number parsing and formatting with strtod() and printf(). Usage: number [ROUNDS] */
#include "base/random.h"
#include "number/format.h"
#include "number/parse.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static int failure_count;

static void expect(bool ok, const char *message, const char *text)
{
    if (!ok && failure_count++ < 20)
        printf("%s: %s\n", message, text);
}

static bool are_identical(double a, double b)
{
    return a == b && !signbit(a) == !signbit(b);
}

static void check_parse(const char *text)
{
    double value;
    expect(dt_parse_number(dt_view_string(text), &value) &&
               are_identical(value, strtod(text, NULL)),
           "parsed wrongly", text);
}

static int count_significant_digits(const char *text)
{
    int count = 0;
    int zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        zeros = *text == '0' ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count - zeros;
}

static void check_format(double value)
{
    char text[DT_NUMBER_BUFFER_SIZE];
    char other[64];
    *dt_format_number(text, value) = '\0';
    expect(are_identical(strtod(text, NULL), value), "does not round-trip", text);
    check_parse(text);
    const int digits = count_significant_digits(text);
    if (digits > 1) {
        (void)snprintf(other, sizeof other, "%.*e", digits - 2, value);
        expect(strtod(other, NULL) != value, "not the shortest", text);
        (void)snprintf(other, sizeof other, "%.*e", digits - 1, value);
        if (strtod(other, NULL) == value)
            expect(strtold(other, NULL) == strtold(text, NULL), "not the nearest", text);
    }
}

static void check_rounding(double value, int digits)
{
    char text[400];
    (void)snprintf(text, sizeof text, "%.*e", digits - 1, value);
    expect(are_identical(dt_round_to_digits(value, digits), strtod(text, NULL)), "rounded wrongly",
           text);

    (void)snprintf(text, sizeof text, "%.*f", digits - 1, value);
    dt_buffer buffer = {0};
    dt_append_fixed(&buffer, value, digits - 1);
    const bool signed_zero = text[0] == '-' && strtod(text, NULL) == 0;
    expect(dt_views_equal((dt_string_view){buffer.bytes, buffer.length},
                          dt_view_string(text + signed_zero)),
           "fixed wrongly", text);
    dt_buffer_free(&buffer);
}

static void check_value(double value, dt_random *random)
{
    if (!isfinite(value))
        return;
    check_format(value);
    check_rounding(value, 15);
    check_rounding(value, 1 + (int)dt_random_below(random, 17));
    char text[1000];
    (void)snprintf(text, sizeof text, "%.*e", (int)dt_random_below(random, 25), value);
    check_parse(text);
    /* On the boundary with the next double, and then just past it. */
    const long double tie = ((long double)value + nextafter(value, 0)) / 2;
    (void)snprintf(text, sizeof text, "%.*Le", dt_random_below(random, 16) ? 18 : 900, tie);
    check_parse(text);
    strchr(text, 'e')[-1] = '9';
    check_parse(text);
}

static void check_examples(void)
{
    static const struct {
        double value;
        const char *text;
    } formatted[] = {{0, "0"},          {-0.0, "-0"},        {1700000001.5, "1700000001.5"},
                     {1e-4, "0.0001"},  {1e-6, "0.000001"},  {1e-7, "1e-7"},
                     {-2.45, "-2.45"},  {1.5e21, "1.5e21"},  {1e20, "100000000000000000000"},
                     {1e23, "1e23"},    {5e-324, "5e-324"},  {DBL_MAX, "1.7976931348623157e308"},
                     {INFINITY, "inf"}, {-INFINITY, "-inf"}, {NAN, "nan"}};
    for (size_t i = 0; i < DT_COUNT(formatted); i++) {
        char text[DT_NUMBER_BUFFER_SIZE];
        *dt_format_number(text, formatted[i].value) = '\0';
        expect(strcmp(text, formatted[i].text) == 0, formatted[i].text, text);
    }
    static const char *const valid[] = {"12",
                                        "-3504.",
                                        "+.5",
                                        "1.2E+1",
                                        "INF",
                                        "-Infinity",
                                        "-0",
                                        "1e-310",
                                        "1e999",
                                        "1e-999",
                                        "1e99999999999999999999",
                                        "0e99999999999",
                                        "9007199254740993",
                                        "18446744073709551616",
                                        "0.000000000000000000000000000012",
                                        "000000000000000000000000",
                                        "1.7976931348623159e308",
                                        "2.2250738585072011e-308"};
    for (size_t i = 0; i < DT_COUNT(valid); i++)
        check_parse(valid[i]);
    static const char *const invalid[] = {"",
                                          "-",
                                          ".",
                                          "e5",
                                          "1e",
                                          "1e+",
                                          "0x10",
                                          "nan",
                                          "Info",
                                          " 1",
                                          "1 ",
                                          "1..2",
                                          "1,5",
                                          "--1",
                                          "infinit",
                                          "1e1.5",
                                          "0.12:4",
                                          "0.12/4",
                                          "123456789012345678901x"};
    double value;
    for (size_t i = 0; i < DT_COUNT(invalid); i++)
        expect(!dt_parse_number(dt_view_string(invalid[i]), &value), "accepted as a number",
               invalid[i]);
}

int main(int argc, char **argv)
{
    dt_random random = {1};
    check_examples();
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_value(ldexp(1, exponent), &random);
        check_value(nextafter(ldexp(1, exponent), 0), &random);
        check_value(pow(10, exponent % 324), &random);
    }
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 10000; round > 0; round--) {
        const uint64_t bits = dt_random_next(&random);
        double value;
        memcpy(&value, &bits, sizeof value);
        check_value(value, &random);
        const uint64_t count = bits >> dt_random_below(&random, 64);
        check_value((double)count / pow(10, (double)(bits % 23)), &random);
        check_value(-ldexp((double)count, -(int)(bits % 12)), &random);
        char text[DT_NUMBER_BUFFER_SIZE];
        *dt_format_uint(text, count) = '\0';
        expect(strtoull(text, NULL, 10) == count && (text[0] != '0' || !text[1]), "count", text);
    }
    return failure_count > 0;
}
