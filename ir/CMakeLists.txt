stencild_library(ir
  SOURCES builder.cc canonical.cc diagnostic.cc expression_parser.cc lexer.cc node.cc parser.cc
          printer.cc program.cc proto.cc syntax.cc unused_carries.cc verifier.cc
  PUBLIC stencild::base stencild::proto
  PRIVATE absl::cleanup)
