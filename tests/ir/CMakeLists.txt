stencild_test(ir_test SOURCES definitions_test.cc proto_test.cc text_test.cc LINK stencild::in_process)
