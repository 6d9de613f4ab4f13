// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A GPIO chip of three lines whose levels are module parameters. Debian's kernel has no gpio-sim. */
#include <linux/gpio/driver.h>
#include <linux/module.h>

static int levels[3] = {0, 0, 1}, rises[3];
module_param_array(levels, int, NULL, 0644);
module_param_array(rises, int, NULL, 0444);

static int get(struct gpio_chip *chip, unsigned int line) { return levels[line]; }

static void set(struct gpio_chip *chip, unsigned int line, int level) {
    rises[line] += level && !levels[line];
    levels[line] = level;
}

static struct gpio_chip chip = {.label = "bench", .owner = THIS_MODULE, .base = -1, .ngpio = 3, .get = get, .set = set};

static int __init start(void) { return gpiochip_add_data(&chip, NULL); }
module_init(start);
MODULE_LICENSE("Dual MIT/GPL");
