/* Drives V4L2 devices inside the test machine.
 *
 *   video control DEVICE ID [VALUE]                 sets a control, or prints it
 *   video feed FOURCC WIDTH HEIGHT DEVICE FOLDER... writes FOLDER/0, /1, /2 round and round to each loopback device
 */
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int control(int count, char **words) {
    struct v4l2_control control = {strtoul(words[1], NULL, 0), count > 2 ? atoi(words[2]) : 0};
    if (ioctl(open(words[0], O_RDWR), count > 2 ? VIDIOC_S_CTRL : VIDIOC_G_CTRL, &control)) return perror("control"), 1;
    return printf("value=%d\n", control.value) < 0;
}

static int feed(int count, char **words) {
    static char frame[4 << 20];
    int devices[2], eyes = (count - 3) / 2;
    for (int eye = 0; eye < eyes; eye++) {
        struct v4l2_format format = {.type = V4L2_BUF_TYPE_VIDEO_OUTPUT};
        format.fmt.pix = (struct v4l2_pix_format){.width = atoi(words[1]), .height = atoi(words[2]), .field = V4L2_FIELD_NONE};
        memcpy(&format.fmt.pix.pixelformat, words[0], 4);
        devices[eye] = open(words[3 + 2 * eye], O_RDWR);
        if (ioctl(devices[eye], VIDIOC_S_FMT, &format)) return perror("format"), 1;
    }
    for (int take = 0;; take = (take + 1) % 3, usleep(250000)) {
        for (int eye = 0; eye < eyes; eye++) {
            char path[256];
            snprintf(path, sizeof path, "%s/%d", words[4 + 2 * eye], take);
            int file = open(path, O_RDONLY);
            if (file < 0) continue; /* A missing folder is a silent camera. */
            if (write(devices[eye], frame, read(file, frame, sizeof frame)) < 0) return perror("write"), 1;
            close(file);
        }
    }
}

int main(int count, char **words) {
    return (strcmp(words[1], "feed") ? control : feed)(count - 2, words + 2);
}
