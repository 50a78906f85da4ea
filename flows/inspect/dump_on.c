#include <weir/combine.h>
#include <weir/executor.h>
#include <weir/inspect.h>
#include <weir/io.h>
#include <weir/task.h>

#include "lib/task/wrap.h"

static const weir_dump_format formats[] = {WEIR_DUMP_TEXT, WEIR_DUMP_DOT, WEIR_DUMP_JSON};

static int dump(weir_job *job, void *format, void *out) {
    (void)job;
    return weir_dump(*(const weir_dump_format *)format, out);
}

/* A dump waits for other loops, so it is not made on this one. */
static weir_task *make_dump(void *format, const void *trigger) {
    (void)trigger;
    return weir_via(weir_blk(), &weir_bytes_type, dump, format);
}

static void hide(const weir_node *node, weir_status *status) {
    (void)node;
    status->stages = 0;
}

/* Keeps the dumping out of the dumps. */
static const weir_kind dumper_kind = {.size = sizeof(struct wrap),
                                      .start = weir__wrap_start,
                                      .step = weir__wrap_end,
                                      .inspect = hide};

weir_task *weir_dump_on(weir_flow *triggers, weir_dump_format format, int fd) {
    if (!triggers || (unsigned)format > WEIR_DUMP_JSON || fd < 0) {
        desc_unref(triggers);
        return weir_failure(&weir_void_type, WEIR_EINVAL,
                            "weir_dump_on: needs a flow, a weir_dump_format and a descriptor");
    }
    weir_flow *dumps =
        weir_map_async(triggers, 1, &weir_bytes_type, make_dump, (void *)&formats[format]);
    weir_task *writing = weir_write_fd(dumps, fd);
    weir_desc draft = {DRAFT(dumper_kind, "weir_dump_on", &weir_void_type), OVER(writing)};
    return weir_task_new(&draft, sizeof draft);
}
