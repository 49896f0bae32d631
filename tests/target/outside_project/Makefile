include tap/tap.mk
include swipe/swipe.mk

all: from_c from_cpp

from_c: main.c $(TAP_LIBRARY) $(SWIPE_LIBRARY)
	$(CC) $(TAP_CFLAGS) $(SWIPE_CFLAGS) $^ -o $@

from_cpp: main.cpp $(TAP_LIBRARY) $(SWIPE_LIBRARY)
	$(CXX) $(TAP_CFLAGS) $(SWIPE_CFLAGS) $^ -o $@
