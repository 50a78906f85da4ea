# ../run.py copies this folder into the build directory, and makes one program there at a time.
# NAME.version says what NAME was built from.
.DELETE_ON_ERROR:

CFLAGS = -O3 -D_GNU_SOURCE -pthread
CXXFLAGS = -O3 -DNDEBUG -std=c++20 -pthread
debian_version = $$(dpkg-query -W -f '$${source:Upstream-Version}' $1 || echo '(version unknown)')

peer.o: peer.c peer.h
	$(CC) $(CFLAGS) -c $<

floor-%: floor-%.c peer.o
	$(CC) $(CFLAGS) -march=native -funroll-loops $^ -o $@

count-malloc.so: count-malloc.c
	$(CC) -O2 -shared -fPIC $< -o $@

ck: ck.c peer.o
	$(CC) $(CFLAGS) $^ -o $@
	echo "Concurrency Kit $$(pkg-config --modversion ck)" >$@.version

uv: uv.c peer.o
	$(CC) $(CFLAGS) $^ -luv -o $@
	echo "libuv $$(pkg-config --modversion libuv)" >$@.version

moodycamel: moodycamel.cpp peer.o
	$(CXX) $(CXXFLAGS) $^ -o $@
	echo "moodycamel's readerwriterqueue $(call debian_version,libreaderwriterqueue-dev)" \
	    "and concurrentqueue $(call debian_version,libconcurrentqueue-dev)" >$@.version

tbb: tbb.cpp peer.o
	$(CXX) $(CXXFLAGS) $^ -ltbb -o $@
	echo "oneTBB $$(pkg-config --modversion tbb)" >$@.version

grep-peer: grep.sh
	install $< $@
	grep --version | sed 's/.*(\(.*\))/\1/; q' >$@.version

go-peer: $(wildcard go/*.go) go/go.mod
	cd go && GOCACHE='$(CURDIR)/go-cache' go build -buildvcs=false -o ../$@
	go env GOVERSION | sed 's/^go/Go /' >$@.version

rust-peer: $(wildcard rust/src/*.rs) rust/Cargo.toml
	cd rust && cargo build --quiet --release --target-dir target
	cp rust/target/release/peer $@
	cd rust && echo $$(cargo tree --depth 1 --prefix none | sed -n '2,$$s/ v\(.*\)/ \1,/p') \
	    "with $$(rustc --version | cut -d' ' -f1,2) and LTO" >../$@.version

jvm-peer.jar: $(wildcard jvm/*.java) jvm/pom.xml
	rm -rf jvm/lib jvm/classes
	cd jvm && mvn -B -q dependency:copy-dependencies -DoutputDirectory=lib
	javac --release 17 -cp 'jvm/lib/*' -d jvm/classes jvm/*.java
	jar -cf $@ -C jvm/classes .
	echo $$(ls jvm/lib | sed -En 's/^(rxjava|reactor-core|HikariCP|rsocket-core)-(.*)\.jar/\1 \2,/p') >$@.version

js-peer: js/package.json
	cd js && npm install --no-audit --no-fund --ignore-scripts --loglevel=error
	cd js && echo $$(npm ls --parseable --long | sed -n '2,$$s/.*:\(.*\)@\(.*\)/\1 \2,/p') >../$@.version
	touch $@
