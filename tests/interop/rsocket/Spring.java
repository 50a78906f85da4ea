import io.rsocket.SocketAcceptor;
import java.util.List;
import org.springframework.messaging.handler.annotation.DestinationVariable;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.rsocket.RSocketRequester;
import org.springframework.messaging.rsocket.annotation.support.RSocketMessageHandler;
import org.springframework.stereotype.Controller;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A Spring service and a Spring client, both with the framework's defaults. */
@Controller
public class Spring {
    @MessageMapping("request.{script}")
    public Mono<byte[]> request(@DestinationVariable String script, byte[] data) {
        return stream(script, data).singleOrEmpty();
    }

    @MessageMapping("fire.{script}")
    public Mono<Void> fire(@DestinationVariable String script, byte[] data) {
        return stream(script, data).then();
    }

    @MessageMapping("stream.{script}")
    public Flux<byte[]> stream(@DestinationVariable String script, byte[] data) {
        return Script.parse(script).answer(new Script.Message(data)).map(Script.Message::data);
    }

    /** Spring ends the input with the output, so the output waits for it. */
    @MessageMapping("channel.{script}")
    public Flux<byte[]> channel(@DestinationVariable String script, Flux<byte[]> in) {
        Script parsed = Script.parse(script);
        Flux<Script.Message> shared = in.map(Script.Message::new).publish().autoConnect(2);
        parsed.consume(shared);
        return parsed.source().mergeWith(shared.ignoreElements()).map(Script.Message::data);
    }

    static SocketAcceptor acceptor() {
        RSocketMessageHandler handler = new RSocketMessageHandler();
        handler.setHandlers(List.of(new Spring()));
        handler.afterPropertiesSet();
        return handler.responder();
    }

    static Peer.Requester connect(String name, int port) {
        RSocketRequester requester =
                RSocketRequester.builder().setupData(name).tcp(Peer.LOOPBACK, port);
        return (kind, script, route) -> {
            RSocketRequester.RequestSpec to = requester.route(route);
            byte[] first = script.message(0).data();
            return Flux.from(switch (kind) {
                case "request" -> to.data(first).retrieveMono(byte[].class);
                case "fire" -> to.data(first).send().cast(byte[].class);
                case "stream" -> to.data(first).retrieveFlux(byte[].class);
                default -> to.data(script.source().map(Script.Message::data), byte[].class)
                        .retrieveFlux(byte[].class);
            }).map(Script.Message::new);
        };
    }
}
