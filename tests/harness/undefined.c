/* A planted fault: CI requires this suite to fail under UndefinedBehaviorSanitizer. */
#include <criterion/criterion.h>
#include <limits.h>

TestSuite(planted, .timeout = 60);

static volatile int number = INT_MAX;

Test(planted, signed_overflow) {
    number = number + 1;
    cr_assert_neq(number, 0);
}
