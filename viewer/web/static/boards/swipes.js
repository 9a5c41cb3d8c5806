// Swipes, by finger or mouse.

const LEAST_PIXELS = 24;

/** Calls `onSwipe` with a direction as soon as a drag is long enough, and once a drag. */
export function listenForSwipes(element, onSwipe) {
  let start = null;
  element.classList.add("swipeable");
  element.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button !== 0) return;
    start = event;
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== start?.pointerId) return;
    const [x, y] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if (Math.hypot(x, y) < LEAST_PIXELS) return;
    start = null;
    if (Math.abs(x) > Math.abs(y)) onSwipe(x < 0 ? "left" : "right");
    else onSwipe(y < 0 ? "up" : "down");
  });
  element.addEventListener("lostpointercapture", () => {
    start = null;
  });
}
