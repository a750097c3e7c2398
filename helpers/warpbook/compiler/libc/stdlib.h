// NVRTC has abs, malloc and free built in.
