/* Uses stencild from C: runs one step of the heat equation on a field with one hot point. Run it in
 * this folder, where it finds diffuse.stencil. */

#include <stdio.h>
#include <stencild.h>

int main(void) {
  double now[3][3] = {{0, 0, 0}, {0, 8, 0}, {0, 0, 0}};
  double next[3][3] = {{0}};
  const double rate = 0.125;
  const stencild_axis axes[] = {{.size = 3, .stride = 3}, {.size = 3, .stride = 1}};

  stencild_stencil* diffuse = NULL;
  const int failed = stencild_load("diffuse.stencil", "cpu", STENCILD_USUAL_LAYOUT, &diffuse) ||
                     stencild_bind(diffuse, "now", STENCILD_F64, now, 2, axes) ||
                     stencild_bind(diffuse, "next", STENCILD_F64, next, 2, axes) ||
                     stencild_set(diffuse, "rate", STENCILD_F64, &rate) ||
                     stencild_run(diffuse, NULL);
  if (failed) {
    fprintf(stderr, "%s\n", stencild_error());
  } else {
    printf("the centre has cooled from 8 to %g\n", next[1][1]);
  }
  stencild_free(diffuse);
  return failed;
}
