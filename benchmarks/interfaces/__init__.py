"""Each feature through each interface that users call, beside a peer. A module times one part."""
