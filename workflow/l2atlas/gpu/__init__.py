"""Devices, compiling, launching, buffers and clock checks. Only this layer touches CUDA."""
