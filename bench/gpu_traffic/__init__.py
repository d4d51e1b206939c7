"""The count of the bytes that each program would move on a GPU. It needs no GPU."""
