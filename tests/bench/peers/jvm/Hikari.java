import com.zaxxer.hikari.util.ConcurrentBag;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** HikariCP's ConcurrentBag, which is its pool without the JDBC proxies. */
final class Hikari {
    private static final class Resource extends AtomicInteger
            implements ConcurrentBag.IConcurrentBagEntry {
        long uses;

        @Override
        public int getState() {
            return get();
        }

        @Override
        public void setState(int state) {
            set(state);
        }
    }

    static Peer.Workload pool() {
        int leases = 2 * Peer.MILLION;
        ConcurrentBag<Resource> bag = new ConcurrentBag<>(waiting -> {});
        for (int i = 0; i < 8; i++) {
            bag.add(new Resource());
        }
        return new Peer.Workload(leases, () -> {
            bag.values().forEach(resource -> resource.uses = 0);
            for (int i = 0; i < leases; i++) {
                Resource resource = bag.borrow(60, TimeUnit.SECONDS);
                resource.uses++;
                bag.requite(resource);
            }
            return bag.values().stream().mapToLong(resource -> resource.uses).sum();
        });
    }
}
