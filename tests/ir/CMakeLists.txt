stencild_test(ir_test SOURCES proto_test.cc text_test.cc LINK stencild::in_process)
