"""From a .cu file to PTX, cubin and SASS, with its signatures and its errors."""
