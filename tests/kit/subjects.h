/* What the kit is run on, and the TAP that its tests print. */
#ifndef TESTS_KIT_SUBJECTS_H
#define TESTS_KIT_SUBJECTS_H

#include <weir/rs_kit.h>

/* weir_publisher, weir_subscribe and weir_processor. */
extern const weir_rs_kit weir_subjects;

/* A weir_processor that turns a failure into completion. */
weir_rs_processor *recovering_processor(void *ctx);

/* A synchronous counter, and a tally. */
extern const weir_rs_kit third_party_subjects;

const weir_rs_verdict *verdict_on(const weir_rs_report *report, const char *rule);

/* One test. If it failed, the report, which may be NULL, follows it. */
void expect(bool ok, const weir_rs_report *report, const char *format, ...) WEIR_PRINTF(3);

/* Print the plan, and return the exit status. */
int finish(void);

#endif
