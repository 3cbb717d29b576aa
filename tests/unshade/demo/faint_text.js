// The visible texts whose contrast with what lies behind them, by WCAG 2, is under 4.5.
() => {
  const levels = (color) => color.match(/[\d.]+/g).map(Number);
  const linear = (x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4);
  const luminance = (color) => {
    const [red, green, blue] = levels(color).map((level) => linear(level / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (part) => {
    const color = getComputedStyle(part).backgroundColor;
    if (levels(color)[3] !== 0) return color;
    return part.parentElement ? behind(part.parentElement) : "rgb(255, 255, 255)";
  };
  const isText = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim();
  const faint = (part) => {
    const ratio = luminance(getComputedStyle(part).color) / luminance(behind(part));
    return Math.max(ratio, 1 / ratio) < 4.5;
  };
  return [...document.body.querySelectorAll("*")]
    .filter((part) => [...part.childNodes].some(isText))
    .filter((part) => part.checkVisibility({ visibilityProperty: true }) && faint(part))
    .map((part) => part.textContent);
};
