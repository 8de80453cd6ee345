/* Prints the inode of the dma-buf behind the framebuffer that the first card's first CRTC shows. Needs root.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

int main(void)
{
    int card = open("/dev/dri/card0", O_RDWR), fd;
    drmModeRes *resources = drmModeGetResources(card);
    drmModeCrtc *crtc = resources ? drmModeGetCrtc(card, resources->crtcs[0]) : NULL;
    drmModeFB2 *fb = crtc ? drmModeGetFB2(card, crtc->buffer_id) : NULL;
    struct stat file;
    /* A buffer that is already exported gives the same dma-buf again. */
    if (!fb || drmPrimeHandleToFD(card, fb->handles[0], 0, &fd) || fstat(fd, &file))
        err(1, "no framebuffer is shown");
    printf("%lu\n", (unsigned long)file.st_ino);
    drmModeFreeFB2(fb);
    drmModeFreeCrtc(crtc);
    drmModeFreeResources(resources);
    return 0;
}
