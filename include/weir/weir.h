/** @file
 * weir: streaming pipelines with backpressure. This includes all that a program uses; writers of
 * operators add operator.h.
 */
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include <weir/ap.h>
#include <weir/base.h>
#include <weir/bridge.h>
#include <weir/bytes.h>
#include <weir/channel.h>
#include <weir/combine.h>
#include <weir/consume.h>
#include <weir/describe.h>
#include <weir/embed.h>
#include <weir/error.h>
#include <weir/executor.h>
#include <weir/fiber.h>
#include <weir/follow.h>
#include <weir/frame.h>
#include <weir/inspect.h>
#include <weir/io.h>
#include <weir/kernel.h>
#include <weir/loop.h>
#include <weir/memory.h>
#include <weir/net.h>
#include <weir/parallel.h>
#include <weir/payload.h>
#include <weir/pool.h>
#include <weir/port.h>
#include <weir/process.h>
#include <weir/push.h>
#include <weir/resource.h>
#include <weir/rs.h>
#include <weir/rs_kit.h>
#include <weir/rsocket.h>
#include <weir/share.h>
#include <weir/signal.h>
#include <weir/source.h>
#include <weir/stage.h>
#include <weir/table.h>
#include <weir/task.h>
#include <weir/timing.h>
#include <weir/type.h>
#include <weir/typed.h>

#endif
