"""Timing networks on a Jetson with nothing there but JetPack's `trtexec`."""
