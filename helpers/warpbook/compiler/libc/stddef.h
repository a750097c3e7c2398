// NVRTC has size_t, ptrdiff_t and NULL built in.
