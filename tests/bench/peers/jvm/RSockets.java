import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.epoll.Epoll;
import io.netty.util.ResourceLeakDetector;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.frame.decoder.PayloadDecoder;
import io.rsocket.transport.netty.client.TcpClientTransport;
import io.rsocket.transport.netty.server.TcpServerTransport;
import io.rsocket.util.ByteBufPayload;
import io.rsocket.util.EmptyPayload;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.resources.LoopResources;
import reactor.netty.tcp.TcpClient;
import reactor.netty.tcp.TcpServer;

/** rsocket-java at both ends, a thread for each: zero-copy, on epoll, with no leak detection. */
final class RSockets {
    private static final int STREAMED = Peer.MILLION;
    private static final int REQUESTS = 20_000;
    private static final ByteBuf[] RECORDS = new ByteBuf[1024];

    static {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
        Epoll.ensureAvailability();
        Arrays.setAll(RECORDS, i -> Unpooled.unreleasableBuffer(
                Unpooled.directBuffer(64).writeLongLE(i).writeZero(56)));
    }

    private static Payload record(int index) {
        return ByteBufPayload.create(RECORDS[index % RECORDS.length]);
    }

    private static long[] addWorth(long[] sum, Payload payload) {
        ByteBuf data = payload.data();
        sum[0] += data.getLongLE(data.readerIndex()) + data.readableBytes();
        payload.release();
        return sum;
    }

    private static long sum(Flux<Payload> payloads) {
        return payloads.reduce(new long[1], RSockets::addWorth).block()[0];
    }

    private static RSocket connect(SocketAcceptor responder) {
        TcpServer server = TcpServer.create().host("127.0.0.1")
                .runOn(LoopResources.create("server", 1, true));
        var address = RSocketServer.create(responder)
                .payloadDecoder(PayloadDecoder.ZERO_COPY)
                .bindNow(TcpServerTransport.create(server))
                .address();
        TcpClient client = TcpClient.create().remoteAddress(() -> address)
                .runOn(LoopResources.create("client", 1, true));
        return RSocketConnector.create()
                .payloadDecoder(PayloadDecoder.ZERO_COPY)
                .connect(TcpClientTransport.create(client))
                .block();
    }

    static Peer.Workload stream(UnaryOperator<Flux<Payload>> demand) {
        RSocket socket = connect(SocketAcceptor.forRequestStream(request -> {
            request.release();
            return Flux.range(0, STREAMED).map(RSockets::record);
        }));
        return new Peer.Workload(STREAMED,
                () -> sum(demand.apply(socket.requestStream(EmptyPayload.INSTANCE))));
    }

    /** Each request is made on the client's event loop, by the response before it. */
    static Peer.Workload request() {
        RSocket socket = connect(SocketAcceptor.forRequestResponse(Mono::just));
        return new Peer.Workload(REQUESTS, () -> sum(
                Flux.range(0, REQUESTS).concatMap(i -> socket.requestResponse(record(i)))));
    }
}
