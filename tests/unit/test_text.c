/* Decimal numbers, against printf. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "unit.h"

static void check_decimal(uint64_t value)
{
    for (int width = 0; width <= 24; width += 3) {
        AUTO_TEXT struct text text = {0};
        text_unsigned(&text, value, (size_t)width, ' ');
        text_unsigned(&text, value, (size_t)width, '0');
        char expected[64];
        snprintf(expected, sizeof expected, "%*" PRIu64 "%0*" PRIu64, width, value, width, value);
        assert_string_equal(text_terminate(&text), expected);
    }
}

static void test_decimals_are_those_of_printf(void **state)
{
    (void)state;
    for (uint64_t group = 0; group < 10000; group++) {
        check_decimal(group);
        check_decimal(group * 10000 + 9999 - group);
    }
    for (uint64_t power = 1; power <= UINT64_MAX / 10;) {
        power *= 10;
        check_decimal(power - 1);
        check_decimal(power);
        check_decimal(power + power / 7);
    }
    check_decimal(UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_decimals_are_those_of_printf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
