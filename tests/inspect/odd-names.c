/* odd-names FORMAT NAME: dump a pipeline of which one stage has that name. FORMAT is a number. */
#include <stdio.h>
#include <stdlib.h>

#include <weir/weir.h>

static int print_dump(void *format, const void *item) {
    weir_bytes text;
    (void)item;
    int result = weir_dump((weir_dump_format)strtol(format, NULL, 10), &text);
    if (result < 0)
        return result;
    result = fputs(text.data, stdout) < 0 ? -errno : WEIR_STOP;
    weir_bytes_drop(&text);
    return result;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    weir_flow *numbers = weir_flow_on(weir_worker(0), weir_range(0, INT64_MAX));
    int result = weir_run(weir_for_each(weir_named(numbers, argv[2]), print_dump, argv[1]), NULL);
    return weir_shutdown() < 0 || result < 0;
}
