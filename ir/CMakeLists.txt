stencild_library(ir
  SOURCES builder.cc canonical.cc diagnostic.cc node.cc program.cc proto.cc unused_carries.cc
          verifier.cc
          text/builtin_calls.cc text/definition_parser.cc text/expression_parser.cc text/lexer.cc
          text/literals.cc text/parser.cc text/printer.cc text/scopes.cc text/statement_writer.cc
          text/syntax.cc
  PUBLIC stencild::base stencild::proto
  PRIVATE absl::cleanup)
